"""Wording that decides a note's kind, and whether a text announces a change."""

import re

from threadkeeper.core.notes import NoteKind
from threadkeeper.core.patterns import compile_pattern

FEEDBACK_PATTERN = compile_pattern(
    r"\b(?:your|you(?:'re|'ve)?(?! (?:please|to))(?<!can you)(?<!could you)|too|not|no|never|stop|again|wrong|why|hard"
    r"|sounds|hate|prefer|rather|always|enough|less|more|already|nobody|nothing|i'm|i (?:am|was|had))\b|n't\b",
    r"[你太别不又没错啥就才都]|怎么|为什么|以后|啰嗦|难",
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
    r"|left the \w+|resigned|swapped|ditched|relaxed|tightened|doubled|halved|postponed|reverted|ported|rewr[io]t\w+"
    r"|(?:went|gone) (?:up|down|back)|back (?:on|to)|switching|moving to|"
    r"(?:starting|effective|since) (?:\w+ )?\w*(?:day|week|month|year|sprint|immediately)|(?:have|has|got) a new"
    r"|now (?!that|i\b|we\b)[a-z]+s|used to|\w+ed (?:\w+ )?to (?=\d)|slipped|delayed|(?:is|are) (?:history|gone|dead"
    r"|out|off)"
    r"|cancell?ed|abandon(?:ed|ing)|called off|g[ai]ven? up|giving up|shelved|scrapped)\b",
    r"\b(?:(?:turned|switched|phased) (?:off|out)|eol|end of life|sunset|obsolete|outdated|c[ao]me around|turns out"
    r"|(?:scratch|forget) (?:the|what|about)|on second thoughts?"
    r"|not \w+ after all|(?:made|forced) us)\b|^\W*actually\b",
    r"[挪调迁撤]了|过时|作废|淘汰",
    r"\bnow\s*(?:[.,;!]|$)|^\W*(?:\w+ )?(?:update|change|correction|heads[ -]up)\s*[:,]",
    r"[改换迁搬挪调切升降提推移整长短宽][成到为用回去至]|不再|已经?(?:改|换|迁|搬|停|下线)|[改换搬变].{0,4}了|接手"
    r"|更正",
    r"现在(?:是|用|在|由|改|归|跟|住|叫)|[升降]级了|不[用做考学搞]了|放弃|取消了|搁置|离职|下线",
    r"调走|转岗|跳槽|辞职了|停用|弃用|废弃|放宽|收紧|[涨减增缩延][到至成]|新(?:规定|要求|政策|的.{1,6}是)|不在.{1,8}了"
    r"|(?:周|月|今天|年)起|现在.{1,16}了|戒了|接下来[是由]|[涨降]价",
)
_EDIT_PATTERN = compile_pattern(
    r"\b(?:instead|rather than|tomorrow|there|here)\b", r"[改换调挪移][用成为到]?(?![^，。]*了)|这[里个段张]|明天"
)
_FACT_PATTERN = compile_pattern(
    r"\b(?:we (?!(?:need|should|can|could|will|want|might)\b)\w+|our \w+)\b",
    r"(?:我们|咱们|公司|团队)(?!先|来|继续|需要|现在要|试|看|开始|一起)",
)
_OBLIGATION_PATTERN = compile_pattern(
    r"(?<!should )\b(?:always|never)\b(?! \w+s\b)|\bmust (?:always|never|not)\b|\byou must\b|\byou (?:can't|cannot"
    r"|may not|shouldn't)\b|\bnot allowed\b",
    r"一律|永远|必须|禁止|严禁|不[准许]|统一|^(?:别|不要|不能)用",
)
_TASK_PATTERN = compile_pattern(
    r"(?:^|[,.;:] )(?:(?:so|please|now|just) )*(?:(?:can|could|would) you|let's|(?:have|take) a look"
    r"|(?:fix|update|add|check|mock|implement|remove|delete|rename|move|open|find|book|cancel|revert|rebase|ignore|make"
    r"|bump|debug|investigate|rerun|adjust) (?:the|this|that|these|it|them|an?)\b|tell (?!me)\w+\W*$)"
    r"(?!.*\b(?:always|never|whenever|every|each|before|after|when|first|any|instead|from now|going forward)\b)",
    r"(?:[改修查看加调补删跑]一?下|实现一下|优化一下|看看|查查|加上|加个"
    r"|一声)(?<!问我一声)(?<!我说一声)[^，。]{0,6}\W*$",
)
"""A clause that requests one action."""
_DECLARATIVE_PATTERN = compile_pattern(
    r"(?:^|[,.:;] )(?!(?:it|that|this|there|what|which|these|those|they)\b)(?:\S*\w ){1,7}?"
    r"(?:is|are|has|lives?|go(?:es)? (?:to|in\w*|through)|runs? (?:on|in|at)"
    r"|uses?|owns?|needs|belongs?|means|(?:ships?|happens?|starts?|stays?|comes?|sits?) (?:on|in|at|with|from|every)"
    r"|gets? \w+ed|handles|holds|requires?|supports?|takes)\b",
    r"(?:^|[，。])(?![这那把帮请])[^，。]{2,16}(?<![还但不就可于])(?:是|用的|放在|归|负责|叫|都|只)",
)
"""A clause with a named subject and a verb of state."""
_PROBLEM_PATTERN = compile_pattern(
    r"\b(?:(?:is|are|'s) (?:\w+ )?(?:too|broken|blank|down|empty|null|missing|wrong|slow|stuck|failing|throwing"
    r"|misaligned)"
    r"|fails|failed|crash\w+|(?:not|n't) work\w*|nothing \w+s|froze|broke|pending|exception|bug)\b",
    r"\b(?:is|are) \w+ again\b|\b(?:today|tonight|right now|at the moment)\b|今[天晚早](?![起开])|刚才",
    r"报错|白屏|崩了|挂了|失败|打不开|不生效|没反应|[乱慢卡]了",
)
_QUESTION_PATTERN = compile_pattern(r"(?:[?？]|[吗呢][。]?)\W*$")
_JOKE_PATTERN = compile_pattern(
    r"(?<!not )(?<!no )\b(?:kidding|joking|j/?k)\b|(?<=\s)/s\W*$|(?<![没是])开个?玩笑|逗你|狗头|说笑",
    r"\b(?:only joking|not (?:being )?serious|messing with you|sarcas(?:m|tic)|(?:that's|was|just) a joke)\b",
    r"[.,(] ?\(?(?:not really|i wish|as if|yeah,? right)\W*$",
    r"(?<=\s)[;:]-?[p)]\W*$|[😉🙃😏🤡😛😎]|\(joke\W|\bxd\W*$|别当真|闹着玩|说着玩|骗你的|滑稽|\(doge|（doge|\bh{3,}\b|2333",
    # A threat that the user makes about themselves is hyperbole.
    r"\b(?:if|one more)\b.{0,60}\b(?:again|more)\b.{0,12}\bi(?:'m| am| will|'ll) (?!want|need|ask|tell|let)",
    r"\bi swear\b.{0,8}\bif\b|再[^，。]{1,12}，?我就(?!要求|告诉|会告诉)",
    # Laughter that opens a message answers the previous one.
    r"(?<=.{12})(?:\b(?:lol|lmao|rofl|(?:ha){2,}h?)\b|哈哈|笑死|[😂🤣😹😜😝🤪😆])",
)
_AMUSEMENT_PATTERN = compile_pattern(
    r"^\W*(?:(?:ha)+h?|heh(?:e)*|lol|lmao)\b|\b(?:good one|nice try|very funny|tempting|(?:as|that's|it's) a joke"
    r"|you(?:'re| are) (?:joking|kidding)|sarcas(?:m|tic)|in jest|tongue.in.cheek)\b",
    r"^\W*(?:哈哈|嘿嘿|噗)|玩笑|说笑|真幽默|段子|[😂🤣😆😹]",
)
"""A reply that takes the request for a joke."""
_ACCEPTANCE_PATTERN = compile_pattern(
    r"\b(?:noted|understood|got it|will do|fair|sorry|you're right|from now on)\b|明白|收到|记住|记下|抱歉|以后"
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
        r"\b(?:(?:my|our|the) (?:\w+ )?(?:goal|aim|target(?= is| for)|priority|focus)|(?:i'm|i am|we're"
        r"|we are) (?:aiming|training"
        r"|preparing|studying|working towards?)|(?:i|we) (?:plan|aim|intend) to)\b",
        r"目标|我们?(?:打算|计划)|备考|我正?在准备",
    ),
    "identity": compile_pattern(
        r"\b(?:i(?:'m| am) (?:an?|the|on|from|based|new to|allergic|vegetarian|vegan|dyslexic|colou?r-?blind|now)"
        r"|my (?:name|time ?zone|laptop|machine|computer|editor|shell|native|background|job|role|pronouns|phone"
        r"|keyboard|os"
        r"|(?:first|second) language)"
        r"|i(?:'ve| have)? (?:live|moved to|relocated|speak|work (?:at|for|from|as|on an?))|call me)\b",
        r"我(?:现在)?(?:是(?!说|想|要)|叫|住|来自|搬|人在)|叫我|我的?(?:名字|时区|电脑|笔记本|母语|编辑器)"
        r"|我对.{1,8}过敏|色[盲弱]",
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
_FIRST_PERSON_PATTERN = compile_pattern(
    r"(?:^|[,.:] )i(?:'m| am) (?!(?:not )?(?:\w+ing|sure|sorry|done|back|tired|fine|ok|confused|afraid|in a)\b)",
    r"(?:^|[,.:] )i(?:'ve| have) (?:never|been \w+ing for)\b|(?:^|[,.:] )my \w+(?:'s \w+)? (?:is|are)\b",
    r"^i (?:only |mostly |can't |don't )?(?!(?:\w+ed|am|want|need|think|see|get|got|mean|said|told|just|did\w*|don|can"
    r"|was|ha[dv]e?|will|would|always|never|already|also|basically|really|keep|know|guess|swear|made|ran|put)\b)\w",
    r"^我(?![们把刚想要说觉看让的已之先来去再希]|是[说想要]|不是|没让|需要|发现|认为|以为)",
)
"""The user describes themselves, in words that `_KIND_PATTERNS` does not list."""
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
    default: NoteKind = "identity" if _FIRST_PERSON_PATTERN.search(text) else "project"
    kind = next((kind for kind, pattern in _KIND_PATTERNS.items() if pattern.search(text)), default)
    return kind if kind == "goal" or not _PROJECT_SCOPE_PATTERN.search(text) else "project"


def has_personal_topic(text: str) -> bool:
    """Return whether `text` names a goal, a preference or a known attribute of the user."""
    return any(pattern.search(text) for pattern in _KIND_PATTERNS.values())


def reports_change(text: str) -> bool:
    return _CHANGE_PATTERN.search(text) is not None


def announces_change(text: str) -> bool:
    """Return whether `text` reports a change, or says what holds from now on."""
    return reports_change(text) or STANDING_PATTERN.search(text) is not None


def states_change(text: str) -> bool:
    """Return whether `text` announces a change, and does not just ask for one in the current work."""
    return STANDING_PATTERN.search(text) is not None or (reports_change(text) and not _EDIT_PATTERN.search(text))


def states_fact(text: str) -> bool:
    """Return whether `text` describes the user or their team."""
    return _FACT_PATTERN.search(text) is not None or classify_kind(text) != "project"


def states_obligation(text: str) -> bool:
    return _OBLIGATION_PATTERN.search(text) is not None


def is_question(sentence: str) -> bool:
    return _QUESTION_PATTERN.search(sentence) is not None


def is_declarative(text: str) -> bool:
    return _DECLARATIVE_PATTERN.search(text) is not None


def is_task(text: str) -> bool:
    """Return whether `text` requests one action, or reports a defect or a momentary state."""
    return bool(_TASK_PATTERN.search(text) or (_PROBLEM_PATTERN.search(text) and not STANDING_PATTERN.search(text)))


def is_joke(text: str, reply: str = "") -> bool:
    """Return whether the wording of `text`, or the agent's `reply` to it, marks it as a joke."""
    return bool(
        _JOKE_PATTERN.search(text) or (_AMUSEMENT_PATTERN.search(reply) and not _ACCEPTANCE_PATTERN.search(reply))
    )


def starts_with_rule(text: str) -> bool:
    """Return whether the first clause of `text` is worded as a rule, and has no marker of a joke."""
    clause = re.split(r"[.,!。，！]", text, maxsplit=1)[0]
    return RULE_PATTERN.search(clause) is not None and not is_joke(clause)


def remove_frame(text: str) -> str:
    """Return the quotes of a quoted lesson, or else `text`."""
    match = _LESSON_FRAME_PATTERN.match(text)
    return " ".join(filter(None, match.groups())) if match else text


def extract_claim(text: str) -> str:
    """Return what the model compares: `text` without its frame and filler."""
    return " ".join(_FILLER_PATTERN.sub("", remove_frame(text)).split()).strip(" ,，.。") or text
