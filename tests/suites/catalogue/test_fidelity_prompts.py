from protocol.questions import Selection
from suites.catalogue.discovery import FIDELITY_PROMPTS
from suites.catalogue.sources import read_suites


def drawn(seed, limit):
    questions = []
    (suite,) = read_suites([FIDELITY_PROMPTS], Selection(limit=limit, seed=seed), questions.append)
    return suite, [question.prompt for question in questions]


def test_the_prompts_are_short_varied_and_chosen_by_the_seed():
    suite, prompts = drawn(0, 40)
    assert suite.categories == dict.fromkeys(["prose", "maths", "code", "tools", "languages"], 8)
    assert not suite.withheld
    many = drawn(0, 400)[1]
    assert many[:40] == prompts != drawn(1, 40)[1]
    assert len(set(many)) == 400
    assert max(map(len, many)) < 250
