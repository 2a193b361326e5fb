// Run by `npm pack`: fills wheel/ with the wheel, its pinned dependencies, and a hash that names their environment.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

rmSync("wheel", { recursive: true, force: true });
const build = ["build", "--quiet", "--wheel", "--no-create-gitignore", "--out-dir", "wheel", ".."];
const uv = process.env.FRESHBENCH_UV || "uv";
execFileSync(uv, build, { stdio: "inherit" });

const [wheel] = readdirSync("wheel");
const version = wheel.split("-")[1];
if (version !== JSON.parse(readFileSync("package.json")).version) {
  console.error(`The wheel is version ${version}. Put that in npm/package.json.`);
  process.exit(1);
}

// The resolution that `uv sync` gives the tests, which `exclude-newer` holds still. It names no registry.
const bare = ["--no-default-groups", "--no-emit-project", "--no-hashes", "--no-header", "--no-annotate"];
const pins = execFileSync(uv, ["export", "--project", "..", ...bare], { stdio: ["ignore", "pipe", "inherit"] });
writeFileSync("wheel/requirements.txt", pins);
writeFileSync("wheel/sha256", createHash("sha256").update(readFileSync(`wheel/${wheel}`)).update(pins).digest("hex"));
