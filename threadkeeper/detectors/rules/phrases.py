"""English and Chinese wording that changes how two rules relate."""

import re


def compile_pattern(english: str, chinese: str = "(?!)") -> re.Pattern[str]:
    """Return a case-insensitive pattern for whole English words, or for `chinese` anywhere."""
    # A word boundary is ASCII, so that it exists next to a Han character; a Han character is never punctuation.
    english = english.replace(r"\W", r"(?u:\W)")
    return re.compile(rf"(?a:\b(?:{english})\b)|{chinese}", re.IGNORECASE)


NEGATION_PATTERN = compile_pattern(
    r"never|not|no(?! other)|cannot|\w+n['’]?t(?<=n['’]t)|dont|avoid|stop|forbidden|prohibited|banned|disallowed"
    r"|nothing",
    r"不(?![同过错断仅管论])[要得准许能可应必再用]?(?:允许|需要)?|(?<![分区类级特识性个告差])别再?|禁止|严禁|请?勿"
    r"|避免|无需|没有|ない|ません|[❌🚫⛔✗]",
)
NEGATIVE_TITLE_PATTERN = compile_pattern(
    r"never|not|don['’]?ts?|avoid|forbidden|prohibited|banned|disallowed|anti-?patterns?|off.limits",
    r"禁止|严禁|不要|别这[样么]|忌讳|不得|不准|不允许|不推荐|避免|禁忌|禁用|红线|[❌🚫⛔]",
)
AMBIGUOUS_TITLE_PATTERN = compile_pattern(
    r"do['’]?s? ?(?:and|&|/|vs\.?) ?don['’]?ts?|mistakes?|red flags?|smells?|non-goals?|out of scope|symptoms?"
    r"|rejected",
    r"常见错误|误区",
)

UPDATE_PATTERN = compile_pattern(
    r"(?<!for )(?<!right )(?<!until )(?<!just )now|from (?:here|today) on|going forward|henceforth|no longer|any ?more"
    r"|as of|effective (?:immediately|\d+)|these days|nowadays|(?:took|taken) over|handed over|g[ia]ven? up|quit"
    r"|(?:switched|migrated|moved|changed|upgraded|downgraded|raised|lowered|bumped|increased|reduced|renamed|reverted)"
    r"(?<!be moved)(?<!is moved)(?<!are moved) (?:\w+ ){0,3}?(?:to|from|off|back)|(?:has|have|was|were) (?:been )?"
    r"(?:replaced|retired|dropped|removed|cancell?ed|discontinued|decommissioned|lifted|moved|changed|left)"
    r"|replace[sd]|supersede[sd]|we(?:['’]ve| have)? (?:dropped|stopped|switched|abandoned)|changed my mind"
    r"|^\W*(?:update[d]?|correction|new rule|edit)(?=\W{0,3}[:(\d])|^\W*stop \w+ing|scratch that"
    r"|(?:ignore|forget|disregard|scrap) (?:the|that|what|my) [\w ]{0,30}(?:above|earlier|previous|rule|said)"
    r"|this (?:overrides|cancels|reverses|revokes)"
    r"|(?:is|are) (?:deprecated|gone|over|retired|obsolete|finished|dead)|shut down|(?:we|i)(?:['’]ve"
    r"| have)? (?:left|sold"
    r"|finished|graduated|launched|raised|lowered|retired|replaced)|since (?:the|last) \w+|as from"
    r"|starting (?:today|this)"
    r"|ab (?:sofort|jetzt)|nicht mehr|a partir de (?:ahora|agora|hoy)|ya no|désormais|dorénavant",
    r"现在|现已|现改|如今|即日起|从今|今后|以后(?=[都不就别只一请改统])|^以后|往后|不再|不用再|别再|不要再"
    r"|[日月年]起|改[用为成到回由]"
    r"|换[成用回到]|[迁搬]移?[到至]|切换?[到至]了|升级?[到至]|调整[为到]|(?:提高|降低|放宽|收紧|缩短|延长)[到至为]"
    r"|取代|作废|废弃|弃用|停用|下线|替换掉|不算了|(?:提前|推迟)到|[别不].{1,6}了(?:$|[，。；（])|(?:结束|取消"
    r"|[卖退停戒搬换])了"
    r"|今後|これから|に(?:変更|移行)"
    r"|已经?.{0,4}(?:取消|交接|接手|离职|[退停换改搬戒删])|^\W*(?:更新|更正|新规)\W",
)
"""The statement reports a change, so it is newer than the rule that it contradicts."""
UPDATE_TITLE_PATTERN = re.compile(
    r"^[\W\d]*(?:(?:latest|recent|new) (?:updates?|changes|rules|decisions)|update[sd]?|changes|corrections?"
    r"|amendments?"
    r"|最新\w{0,4}|更新|变更|调整|新规定?|更正)(?:\W*$|\W+(?:\d|on |as of|jan|feb|mar|apr|may|jun|jul|aug|sep|oct"
    r"|nov|dec))",
    re.IGNORECASE,
)
REAFFIRMATION_PATTERN = compile_pattern(
    r"still|again|back (?:to|on)|current(?:ly)?|remains?|latest|despite|regardless|ignore|rolled back|after all",
    r"仍然?|还是|依然|依旧|恢复|目前|当前|回退|回滚|最新",
)
"""The statement may answer a change, so the wording of the other one does not prove it older."""
HISTORY_PATTERN = compile_pattern(
    r"used to|previously|formerly|originally|back then|at the time|last (?:year|month|quarter)|was|(?<!if I )were"
    r"|in the past",
    r"曾经?|以前|当时|原先|原来|最初|过去|早期|去年|\d ?年[^，。]{0,6}时(?![间区])",
)
FUTURE_PATTERN = compile_pattern(
    r"plan(?:s|ned|ning)? to|will (?:be )?(?:mov|switch|migrat|replac)\w+|eventually|someday|considering|proposed|todo",
    r"(?:计划|打算|考虑)(?:于|在|改|换|迁|升级|下个?[月季]|明年)|将来|未来",
)
CONDITION_PATTERN = compile_pattern(
    r"(?<!as )(?<!even )(?:if|when)|while|during|once|until|in case|as long as|provided|for (?:new|existing|legacy|old"
    r"|small"
    r"|large|simple)",
    r"如果|若|假如|一旦|期间|的话|(?<!任何)(?<!什么)情况下|(?<!任何)(?<!什么)的时候|的日子|(?<![超小同及按随临暂实准定计耗何])时(?![间区长序刻效钟延])"
    r"|(?<![应相适恰])当(?![前天日月作成])",
)
EXCEPTION_PATTERN = compile_pattern(
    r"(?<!`)except|^\W*exceptions?(?=\W{0,2}:)|(?:the|an|one|only|sole) exception(?!s| (?:type|class|message))|exempt"
    r"|unless(?! (?:i|asked|told|explicitly|the user|[\w ]{0,20}(?:asks?|requests?|requested))\b)"
    r"|(?<!this )overrid\w+|otherwise"
    r"|apart from|other than|excepción|excepto|ausnahme|außer|sauf"
    r"|the (?:one|only) (?:place|case|thing|time)|notwithstanding|regardless of|does(?: not|n['’]t) apply|waived?"
    r"|carve-out"
    r"|fall ?back|as a last resort|this (?:laptop|machine)|^\W*here",
    r"(?<![不无])(?<!没有)例外|唯一(?:可以|允许|能|不)|破例|不在此[列限]|不适用|除非(?!我|用户|明确)|除了|除外|除.{1,20}外|豁免"
    r"|不受.{0,12}限|另有|特例"
    r"|(?<![别不要])兜底|本机",
)
OVERRIDE_NOTICE_PATTERN = compile_pattern(
    r"overrid\w+|takes? precedence|(?:this|my) (?:laptop|machine) only", r"覆盖(?!率)|优先于|以本文件为准|仅[限对]?本机"
)
ADDITION_PATTERN = compile_pattern(
    r"also|additionally|in addition|as well|alternatively|optionally", r"另外|此外|还要|也要|也可以|同时|额外"
)
RECAP_TITLE_PATTERN = compile_pattern(
    r"check ?lists?|recap|summary|tl;? ?dr|quick (?:ref\w*|start)|cheat ?sheet|reminders?|remember|at a glance|in short"
    r"|takeaways?|definition of done|before (?:you )?(?:finish|commit|submit|merg|push|open)\w*|repeated|overview"
    r"|golden rules|key (?:rules|points)|final check\w*|self.?(?:check|review)|^\W*why|rationale",
    r"清单|检查[表项]|自查|自检|总结|小结|速查|摘要|要点|再次|重申|回顾|概[述览要]|快速(?:开始|参考)|(?:提交|合并"
    r"|发布|收工)前",
)
LOG_TITLE_PATTERN = compile_pattern(
    r"change ?log|release notes|(?:update|work|progress) log", r"(?:变更|更新|修改|修订|版本)(?:记录|日志)(?!\w)"
)
RECAP_PATTERN = compile_pattern(
    r"^\W*(?:again|to repeat)|as (?:noted|stated|mentioned|said)|bears repeating|see (?:above|below)",
    r"再次(?:强调|提醒)|重申|再说一遍|如[前上]所述|见[上下]文",
)
DIRECTIVE_PATTERN = compile_pattern(
    r"must|should|always|never|only|don['’]t|do not|prefer|avoid|use|required?|keep|ensure|max(?:imum)?|limit|default",
    r"必须|应[当该]|一律|统一|禁止|严禁|不[要得准许能]|务必|优先|只|都|别|请|用|默认|上限|不超过",
)
EXCLUSIVITY_PATTERN = compile_pattern(
    r"only|all|every\w*|always|exclusively|sole(?:ly)?|nowhere else", r"一律|全部|统一|所有|只|都|全用"
)
ANAPHORA_PATTERN = compile_pattern(r"^\W*(?:its|their|there(?=,))", r"^\W*(?:它|其(?![他它余中实])|该|此处|这里)")
"""The statement is about the subject of its heading or of the sentence before it."""
REASON_PATTERN = compile_pattern(
    r"^\W*(?:because|since|so|as|which|it|they|that|this|e\.g|i\.e|for example|not)",
    r"^\W*(?:因为|以免|避免|方便|否则|这样|例如|比如)",
)

_NAME = r"`[^`]{1,60}`|[A-Za-z][\w.+/-]*\w"
_ARTICLE = r"(?:the |old |using |use of )*"
REPLACED_NAME_PATTERN = re.compile(
    rf"\b(?:replace[sd]|supersede[sd]|(?:switch|migrat|mov)ed (?:\w+ ){{0,2}}?(?:away )?(?:from|off)"
    rf"|no longer us(?:e|ing)|stop(?:ped)? using|dropped|abandoned|retired) (?!by |with |it\b){_ARTICLE}({_NAME})"
    rf"|({_NAME}) (?:is|was|has been) (?:now )?(?:replaced|superseded|deprecated|retired|dropped|no longer used)"
    rf"|\bdon['’]t use ({_NAME}) any ?more"
    rf"|(?:不再使?用|不要再使?用|别再用|弃用|停用|(?:取代|替代|替换|代替)了)\s*({_NAME})"
    rf"|(?:从|由|把|将)\s*({_NAME})\s*(?:迁移?|切换?|换|改|替换)[到为成至用]"
    rf"|已经?(?:取代|替代|代替)\s*({_NAME})|({_NAME})\s*(?:已经?(?:被|废弃|弃用|停用|下线)|不再使用|不用了)",
    re.IGNORECASE | re.ASCII,
)
"""A name that a statement reports as replaced. One group matches."""
REJECTED_NAME_PATTERN = re.compile(
    rf"\b(?:instead of|rather than|in place of|(?:not|never|don['’]t|avoid|no)(?: use| run)?) {_ARTICLE}({_NAME})"
    rf"|(?:而不是|而非|不要?使?用|别用|禁止使?用|禁用|代替|取代|替代)\s*({_NAME})",
    re.IGNORECASE | re.ASCII,
)
USED_NAME_PATTERN = re.compile(
    rf"(?:\b(?:uses?|using|run|with|via|is)(?: only| the)? |[用是]\s*|[:：]\s*)(?!use |run )({_NAME})",
    re.IGNORECASE | re.ASCII,
)
CHANGE_PATTERN = compile_pattern(
    r"(?<!for )(?<!right )(?<!until )(?<!just )now|from (?:here|today) on|going forward|no longer|any ?more|took over"
    r"|(?:we|i|ha(?:s|ve)|\w+['’]ve) (?:switched|migrated|moved|changed|upgraded|replaced|given up|quit|dropped"
    r"|stopped)|changed my mind"
    r"|^\W*(?:switched|migrated|moved|upgraded) (?:to|from)|^\W*(?:update|correction)(?=\W{0,3}[:(\d])",
    r"现已|现改|即日起|从今|今后|从现在|^以后|不再|作废|改用|^\W*(?:更新|更正)\W|现在(?:都|统一|改|只|一律)"
    r"|已经?.{0,4}(?:取消|交接|接手|迁|升|取代|[退停换改搬戒])",
)
"""The part of `UPDATE_PATTERN` that is unambiguous enough to justify deleting the other rule."""
