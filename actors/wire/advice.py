"""What to tell a user whose target may have to stop. Nothing here holds a key or a word of a question."""

from urllib.parse import urlsplit

from protocol.plan import Credentials, Target


class Advice:
    def __init__(self, target: Target, credentials: Credentials) -> None:
        self._url = target.base_url
        self._model = target.model
        self._variable = target.key_variable
        self._has_key = bool(credentials.key)
        self._has_login = bool(credentials.userinfo)

    def unreachable(self, cause: str, cure: str) -> str:
        return f"Could not connect to {self._url}: {cause}. {cure}"

    def bad_url(self) -> str:
        return f"{self._url} is not a URL that can be asked. Give a --base-url such as http://localhost:8080/v1."

    def bad_setup(self) -> str:
        return (
            f"The connection to {self._url} could not be set up. Check that HTTP_PROXY, HTTPS_PROXY and ALL_PROXY name "
            "an http:// or https:// proxy, and that SSL_CERT_FILE names a file of certificates, where they are set."
        )

    def malformed_key(self) -> str:
        return (
            "The API key holds a line break, a control character or non-ASCII text, so it cannot be sent. "
            f"Copy it again into {self._variable}."
        )

    def bad_key(self) -> str:
        if self._has_login:
            return f"{self._url} refused the user name and password in the URL. Correct them, or use a key instead."
        if not self._variable:
            return (
                f"{self._url} needs a valid API key. A key from the environment goes only to an address that you "
                "chose for it: give --base-url or --api-key, or a target's key_variable."
            )
        if self._has_key:
            return f"{self._url} refused the API key. Set {self._variable} to a key that is valid there."
        return f"{self._url} needs an API key, and none was given. Set {self._variable}."

    def forbidden(self) -> str:
        cure = f"Check that the key in {self._variable} may use it" if self._has_key else f"Set {self._variable}"
        return f"{self._url} refused access to the model {self._model!r}. {cure}, or choose another --model."

    def proxy_login(self) -> str:
        return f"The proxy on the way to {self._url} wants a login. Put it in HTTP_PROXY or HTTPS_PROXY."

    def unknown_model(self) -> str:
        return (
            f"{self._url} has no model {self._model!r}. "
            f"Give --model one of the names listed at {self._url.rstrip('/')}/models."
        )

    def quota_spent(self) -> str:
        return (
            f"The credit or quota for {self._url} is spent. "
            f"Add credit, wait for the quota to renew or put another key in {self._variable}, then resume the run."
        )

    def setting_refused(self, flag: str) -> str:
        return f"{self._url} does not take this {flag} for the model {self._model!r}. Change it, or leave it out."

    def needs_responses(self) -> str:
        return f"{self._url} wants the Responses API for {self._model!r}. Give --provider responses and --base-url."

    def no_vision(self) -> str:
        return (
            f"{self._url} takes no images for {self._model!r}. "
            "Choose a vision model, or start llama.cpp with the model's --mmproj and resume."
        )

    def region(self) -> str:
        return f"{self._url} does not serve the country or region that the request came from. Use another provider."

    def data_policy(self) -> str:
        return (
            f"No host of {self._model!r} meets your account's data policy. Choose another --model, or change the "
            "policy in OpenRouter's privacy settings if hosts may keep your questions or train on them."
        )

    def over_rate_limit(self) -> str:
        return (
            "A request needs more tokens than the key's rate limit allows at once, so no wait can help. "
            "Have the limit raised and resume, or start a run with a lower --max-tokens."
        )

    def prompt_cut(self) -> str:
        return (
            "The server cut a long prompt without saying so. Give it a larger context, then resume: "
            "OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp, the context length in LM Studio."
        )

    def redirect(self, location: str) -> str:
        where = f" to {location}" if location else ""
        return (
            f"{self._url} redirects{where}. Redirects are not followed, as they could take keys and questions "
            "to another host. If you trust the new address, give it as --base-url."
        )

    def not_found(self) -> str:
        return f"A server answers at {self._url}, but has no chat API under that path. {self._check_path()}"

    def foreign(self) -> str:
        return (
            f"What answers at {self._url} does not speak the model API: it may be a web page, a proxy or a login "
            f"screen. {self._check_path()}"
        )

    def _check_path(self) -> str:
        url = self._url.rstrip("/")
        if url.endswith("/chat/completions"):
            return (
                f"The base URL stops before /chat/completions: try --base-url {url.removesuffix('/chat/completions')}"
            )
        if "/v1" not in urlsplit(url).path:
            return f"The URL probably lacks /v1: try --base-url {url}/v1"
        return "Check the host, port and path of --base-url."
