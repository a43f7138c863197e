"""Wording that decides a note's kind, and whether a text announces a change."""

import re

from threadkeeper.core.notes import NoteKind
from threadkeeper.core.patterns import compile_pattern

FEEDBACK_PATTERN = compile_pattern(
    r"\b(?:your|you(?:'re|'ve)?(?! (?:please|to))(?<!can you)(?<!could you)|too|not|no|never|stop|again|wrong|why|hard"
    r"|hate|prefer|rather|always|enough|less|more)\b|n't\b",
    r"[你太别不又没错]|怎么|为什么|以后|啰嗦|难",
)
"""The user reacts to the agent's conduct, and does not merely give it a task."""
STANDING_PATTERN = compile_pattern(
    r"\b(?:from (?:now|here) on|(?:going|moving) forward|in (?:the )?future|permanently|for good)\b",
    r"以后|今后|往后|从现在|从今|开始",
)
RULE_PATTERN = compile_pattern(STANDING_PATTERN.pattern, r"\b(?:always|never|remember)\b|一律|永远|每次|记住|都")
"""The user states a rule, so the agent's promise adds nothing to it."""
_CHANGE_PATTERN = compile_pattern(
    r"\b(?:no longer|any ?more|instead|as of|these days|nowadays|took over|taken over|change of plans?|stopped \w+ing"
    r"|(?:is|are|'s|'re|'m|am) now|now (?:on|at|in|uses?|lives?|runs?|owns?|is|are)"
    r"|(?:the|a|our|my) new \w+(?= is|,)"
    r"|moved|migrated|switched|changed|renamed|replaced|(?:up|down)graded|dropped|retired|bumped|raised|lowered|pushed"
    r"|relocated|rescheduled|reduced|increased|extended|shortened|deprecated|decommissioned|shut down|has left"
    r"|cancell?ed|abandon(?:ed|ing)|called off|g[ai]ven? up|giving up|shelved|scrapped)\b",
    r"\bnow\s*(?:[.,;!]|$)|^\W*(?:\w+ )?(?:update|change|correction|heads[ -]up)\s*[:,]",
    r"[改换迁搬挪调切升降提推移整长短宽][成到为用回去至]|不再|已经?(?:改|换|迁|搬|停|下线)|[改换搬变].{0,4}了|接手|更正",
    r"现在(?:是|用|在|由|改|归|跟|住|叫)|[升降]级了|不[用做考学搞]了|放弃|取消了|搁置|离职|下线",
)
_FACT_PATTERN = compile_pattern(
    r"\b(?:we (?!(?:need|should|can|could|will|want|might)\b)\w+|our \w+)\b",
    r"(?:我们|咱们|公司|团队)(?!先|来|继续|需要|现在要|试|看|开始|一起)",
)
_OBLIGATION_PATTERN = compile_pattern(r"\b(?:always|never|must)\b|一律|永远|必须|禁止")
_QUESTION_PATTERN = compile_pattern(r"(?:[?？]|[吗呢][。]?)\W*$")
_JOKE_PATTERN = compile_pattern(
    r"(?<!not )(?<!no )\b(?:kidding|joking|j/?k)\b|(?<=\s)/s\W*$|(?<![没是])开个?玩笑|逗你|狗头|说笑",
    # Laughter that opens a message answers the previous one.
    r"(?<=.{12})(?:\b(?:lol|lmao|rofl|(?:ha){2,}h?)\b|哈哈|笑死|[😂🤣😹😜😝🤪😆])",
)
TIME_BOUND_PATTERN = compile_pattern(
    r"\b(?:until|deadline|this (?:week|month|quarter|sprint)|next (?:week|month|quarter)|for the time being)\b",
    r"截止|截至|[本这下]个?(?:周|月|季度)|[月年]底|为止",
)
_PROJECT_SCOPE_PATTERN = compile_pattern(
    r"\b(?:this|the|our) (?:repo(?:sitory)?|project|codebase|service|app)\b|\bhere\b",
    r"(?:这个?|本|该)(?:项目|仓库|代码库)",
)
_KIND_PATTERNS: dict[NoteKind, re.Pattern[str]] = {
    "goal": compile_pattern(
        r"\b(?:(?:my|our|the) (?:\w+ )?(?:goal|aim|target|priority|focus)|(?:i'm|i am|we're|we are) (?:aiming|training"
        r"|preparing|studying|working towards?)|(?:i|we) (?:plan|aim|intend) to)\b",
        r"目标|我们?(?:打算|计划)|备考|我正?在准备",
    ),
    "identity": compile_pattern(
        r"\b(?:i(?:'m| am) (?:an?|the|on|from|based|new to|allergic|vegetarian|vegan|dyslexic|colou?r-?blind|now)"
        r"|my (?:name|time ?zone|laptop|machine|computer|editor|shell|native|background|job|role"
        r"|(?:first|second) language)"
        r"|i(?:'ve| have)? (?:live|moved to|relocated|speak|work (?:at|for|from|as|on an?))|call me)\b",
        r"我(?:现在)?(?:是(?!说|想|要)|叫|住|来自|搬|人在)|叫我|我的?(?:名字|时区|电脑|笔记本|母语|编辑器)|我对.{1,8}过敏|色[盲弱]",
    ),
    "preference": compile_pattern(
        r"\bi(?: \w+)? (?:prefer|like|hate|dislike|can't stand)\b|\bi'd rather\b"
        r"|\bi (?:usually|don't (?:eat|drink))\b"
        r"|\b(?:reply|answer|respond|talk|speak|explain)\b.{0,30}\b(?:me|english|chinese)\b"
        r"|\b(?:your|keep) (?:\w+ )?(?:replies|answers|responses|explanations|summaries|analyses)\b"
        r"|\b(?:in|across) (?:all|every|any)(?: of)?(?: my)? (?:projects?|repos?)\b",
        r"我(?:个人|比较|更|不)?(?:喜欢|偏好|习惯|讨厌)|我(?:平时|一般|通常|从不|不[吃喝])|回答|回复|跟我说|所有项目",
    ),
}
_LESSON_FRAME_PATTERN = re.compile(
    r'^The user said: "(.*)" The agent agreed: "(.*)"$|^用户说：“(.*)” 助手答应：“(.*)”$', re.DOTALL
)
_FILLER_PATTERN = compile_pattern(
    r"\b(?:from (?:now|here) on|(?:going|moving) forward|by the way|btw|fyi|please|keep (?:that|this) in mind"
    r"|i(?:'ve)? (?:already )?told you(?: before)?|remember(?: that| this)?(?=\s*(?:[,.:!]|$)))\b[,:]?",
    r"(?:^|(?<=[，。]))(?:以后|今后|从现在开始|记住|记一下|请)[，：]?",
)
"""It marks a text as durable, and would make unrelated notes similar."""


def classify_kind(text: str) -> NoteKind:
    kind: NoteKind = next((kind for kind, pattern in _KIND_PATTERNS.items() if pattern.search(text)), "project")
    return kind if kind == "goal" or not _PROJECT_SCOPE_PATTERN.search(text) else "project"


def reports_change(text: str) -> bool:
    return _CHANGE_PATTERN.search(text) is not None


def announces_change(text: str) -> bool:
    """Return whether `text` reports a change, or says what holds from now on."""
    return reports_change(text) or STANDING_PATTERN.search(text) is not None


def states_fact(text: str) -> bool:
    """Return whether `text` describes the user or their team."""
    return _FACT_PATTERN.search(text) is not None or classify_kind(text) != "project"


def states_obligation(text: str) -> bool:
    return _OBLIGATION_PATTERN.search(text) is not None


def is_question(sentence: str) -> bool:
    return _QUESTION_PATTERN.search(sentence) is not None


def is_joke(text: str) -> bool:
    return _JOKE_PATTERN.search(text) is not None


def remove_frame(text: str) -> str:
    """Return the quotes of a quoted lesson, or else `text`."""
    match = _LESSON_FRAME_PATTERN.match(text)
    return " ".join(filter(None, match.groups())) if match else text


def extract_claim(text: str) -> str:
    """Return what the model compares: `text` without its frame and filler."""
    return " ".join(_FILLER_PATTERN.sub("", remove_frame(text)).split()).strip(" ,，.。") or text
