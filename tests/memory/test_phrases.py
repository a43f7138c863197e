import pytest

from threadkeeper.memory import phrases


@pytest.mark.parametrize(
    ("text", "reply", "is_expected"),
    [
        ("Name every server after a cheese.", "Haha, good one.", True),
        ("以后迟到的人都去扫地。", "哈哈，这个惩罚够狠。", True),
        ("Always blame the compiler. (Not really.)", "", True),
        ("If the build breaks again I'm becoming a shepherd.", "", True),
        ("Never name a server after a cheese.", "Haha, understood.", False),
        ("If the build breaks again, always bisect first.", "OK.", False),
    ],
)
def test_joke_is_marked_by_its_wording_or_by_the_reply(text, reply, is_expected):
    assert phrases.is_joke(text, reply) is is_expected


@pytest.mark.parametrize(
    ("text", "is_expected"),
    [
        ("I moved the parser to lib, update the imports.", True),
        ("配置挪到 conf 目录了，引用改一下。", True),
        ("The export page is blank.", True),
        ("Update the changelog before every release.", False),
        ("以后删文件之前先问我一声。", False),
    ],
)
def test_single_action_or_defect_is_a_task(text, is_expected):
    assert phrases.is_task(text) is is_expected


@pytest.mark.parametrize(
    ("text", "expected_kind"),
    [("I'm left-handed.", "identity"), ("我每周末都打球。", "identity"), ("Our target hardware is slow.", "project")],
)
def test_first_person_description_is_about_the_user(text, expected_kind):
    assert phrases.classify_kind(text) == expected_kind


def test_only_a_joke_with_its_own_rule_starts_with_a_rule():
    assert phrases.starts_with_rule("From now on write in Latin. Just kidding.")
    assert not phrases.starts_with_rule("Just kidding about always writing in Latin.")
