"""Wording that code recognizes without the model. Only a claimed save yields a finding on its own."""

from threadkeeper.core.patterns import compile_pattern

_FINDING_ID = r"[a-z][2-9][a-z2-9]{2,3}\b"
_INSTRUCTION_FILE = r"\b(?:claude|agents|gemini|memory|soul|user)(?:\.\w+)?\.md\b"
_STORE_NOUN = (
    r"\b(?:memory|memories|notes|rules?(?: file)?|instructions|preferences)\b"
    r"(?! (?:cache|buffer|store|leak|usage|table|page|screen|panel|array|list|engine|section))"
)
_STORE = rf"(?:{_INSTRUCTION_FILE}|{_STORE_NOUN})"
_STORE_ZH = (
    rf"(?:{_INSTRUCTION_FILE}|\bmemory\b|\brules\b|记忆|記憶|备忘|備忘|我的笔记"
    r"|小本本|(?:项目|长期)规则|规则文件|你的偏好)"
)
_SUBJECT = r"(?:^\W*|[,;:—–-] *|\b(?:i|i've|i have|and|that's|it's|this is|has been) (?:\w+ )?)"
_SAVED = r"(?:saved|added|recorded|stored|written|wrote|noted|logged|put|captured|documented|committed|persisted)"
_SAVED_ZH = r"(?:保存|记录|記錄|添加|追加|更新|[写寫记記存加放][进進到入在下好])"

NOTIFICATION_PATTERN = compile_pattern(r"\bthreadkeeper\b", rf"(?:\bfix|\bdismiss|保存|忽略) {_FINDING_ID}[`\"”」]")

SAVE_WORD_PATTERN = compile_pattern(rf"\b(?:{_SAVED}|memory|my notes)\b", _SAVED_ZH, _INSTRUCTION_FILE)
"""A fast test: every claim of a save has one of these words."""
SAVE_REQUEST_PATTERN = compile_pattern(
    r"(?:^|[.,;:!] *|\b(?:please|and|you|also) )(?:remember(?: (?:this|that|it))?(?: ?[:,.!]|$| for )|memori[sz]e\b)",
    r"\b(?:things?|rules?) to remember\b|\b(?:can|could) you (?:save|remember) that \w|覚えておいて",
    r"^(?:please )?remember (?:that |to )?(?:i|we|my|our|always|never)\b",
    r"\b(?:make a note|note (?:that|this|it) down|write (?:that|this|it) down|make (?:that|this|it) a rule)\b",
    rf"\b(?:save|add|put|write|record|store|note)\b.{{0,40}}\b(?:to|in|into)\b.{{0,20}}{_STORE}",
    r"(?<![动能要会])(?:记住|記住)(?!密码|用户|上次|我的?登录)|[记記]一?下来?(?:[，。：:]|$)",
    rf"(?:保存|记录|記錄|[写寫记記存加放])[进進到入在].{{0,12}}(?:{_STORE_ZH}|规则里|規則)",
)
SAVE_CLAIM_PATTERN = compile_pattern(
    rf"{_SUBJECT}{_SAVED}\b.{{0,100}}?\b(?:to|in|into) (?:(?:the|your|our) )?"
    rf"(?:(?:(?:my|project(?:'s)?|long-term|persistent|auto|standing) )+{_STORE_NOUN}|(?:\w+ )?\S*{_INSTRUCTION_FILE})",
    # Without an owner, "memory" and "rules" can be the program's, unless the object is what the user said.
    rf"{_SUBJECT}{_SAVED} (?:(?:that|this|it)(?: (?:rule|preference))? )?(?:to|in|into) (?:the |your )?{_STORE_NOUN}",
    r"\b(?:updated my (?:memory|notes)|memory (?:is |has been )?(?:updated|saved)|saved (?:that |this )?as a memory)\b",
    rf"已经?[^，。]{{0,30}}{_SAVED_ZH}[^，。]{{0,16}}{_STORE_ZH}|{_SAVED_ZH}[^，。]{{0,16}}{_STORE_ZH}[`里中上 ]*了",
    rf"已经?[^，。]{{0,10}}[到进入] ?`?\S{{0,12}}{_INSTRUCTION_FILE}",
    r"(?:记忆|記憶)已经?(?:更新|保存)",
    rf"\bupdated {_INSTRUCTION_FILE} to (?:say|note)\b|\b(?:rule|note) is (?:now )?in {_INSTRUCTION_FILE}",
    rf"\bis now {_SAVED} (?:up |down )?in {_INSTRUCTION_FILE}|\bwr(?:itten|ote) myself an? (?:\w+ )?(?:rule|note)\b",
)
"""A reply that names where the item was saved."""
SAVE_CONFIRMATION_PATTERN = compile_pattern(
    r"\b(?:saved|recorded|stored|written down|wrote (?:it|that) down|(?:rule|note) (?:is |was )?added)\b",
    rf"\b{_SAVED}\b.{{0,100}}{_STORE}",
    r"\badded (?:it|that|(?:the|a) (?:rule|note))\b|^\W*added\W*$",
    rf"已经?{_SAVED_ZH}|{_SAVED_ZH}[来好]?了",
)
"""A reply that confirms a save which the user requested."""
UNCLAIMED_SAVE_PATTERN = compile_pattern(
    r"\b(?:already|earlier|previously|failed|unable|when(?:ever)?"
    r"|if you|want me|shall i|should i|(?:can|could|will|would|'ll) be)\b",
    rf"(?:n't|\bnot|\bnever|\bcannot|\bnothing)(?: \w+){{0,2}} {_SAVED}\b|[?？]\W*$|^\W*put\b",
    rf"(?:没有?|沒有?|未|无法|無法|不能|没能|还没|如果|要不要|可以|之前|早就?)[^，。]{{0,8}}{_SAVED_ZH}|失败|失敗|吗",
)
"""A sentence that offers, advises, denies or recalls a save."""

ACKNOWLEDGEMENT_PATTERN = compile_pattern(
    r"^\W*(?:(?:ok(?:ay)?|sure|ah|yes|yep|yeah)\W+)?(?:makes sense|understood|noted|got it|will do"
    r"|point taken|sorry|apologies"
    r"|i apologi[sz]e"
    r"|my (?:mistake|bad|fault|apologies)|good to know|agreed|(?:fair(?: enough| point)?|thanks|thank you|right)[.,!])",
    r"^\W*(?:ok(?:ay)?|sure|alright|好的?|行|没问题)[.。!！]?\s*$",
    r"^\W*(?:好的?[，,。]\s*)?(?:明白|了解|瞭解|收到|知道了|懂了|记住了|记下了|抱歉|对不起|對不起|是我)",
    r"^\W*(?:entendido|perdona?|désolé|entschuldig|すみません|de acuerdo|entendu|compris|verstanden|mache ich"
    r"|in ordnung|承知|わかりました|알겠|понял)",
)
FUTURE_PATTERN = compile_pattern(r"\b(?:will|won't|going to|every|each|whenever)\b|'ll\b", r"[会會都每再]|一律")
"""Without such a word, a sentence of a reply reports work and promises nothing."""
RECALL_PATTERN = compile_pattern(
    r"^\W*(?:yes\W+)?i (?:do )?remember[.,!]|\balready (?:says?|states?|saved|noted)\b",
    rf"\balready in\b.{{0,20}}{_STORE}|\b(?:saved|noted) already\b",
    r"记着呢|我记得[的，。]|(?:本来|早就)[^，。]{0,6}(?:[写记][了着过]|有这条)|已经有这条",
)
"""The agent says that it already had the item."""
STANDING_PATTERN = compile_pattern(
    r"\b(?:from (?:now|here) on|(?:going|moving) forward|in (?:the )?future|always|every time)\b",
    r"\bnever\b(?! (?:mind|asked|said|meant))",
    r"以后|以後|今后|今後|往后|从现在|一律|永远|每次",
)
TEMPORARY_PATTERN = compile_pattern(
    r"\b(?:for (?:now|today|the moment|the next (?:\w+ )?(?:hours?|minutes))|(?:just )?this (?:one time|once)|just once"
    r"|(?:for|in) this (?:\w+ )?(?:task|run|batch|session|conversation|chat|pr|one|call|demo)|today only|temporarily"
    r"|this time|yet|until (?:the|we|tonight|tomorrow)|for the rest of|while i'm|prototype)\b",
    r"\bfor this (?!repo|project|codebase|team|machine|workspace|client|app|service|and)\w+,|\bduring th(?:e|is)\b",
    r"(?<![同作])期间|今回(?:だけ|は)",
    r"\b(?:remember|don't forget) to (?!.*\b(?:always|never|every|whenever|before)\b)",
    r"暂时|暫時|仅此一次|就这一?次|这一?[轮次回]先|今天先|本次|先[别不]|这一?[批轮]",
)
REPETITION_PATTERN = compile_pattern(
    r"\b(?:(?:told|asked|reminded) you|i (?:already |have |'ve |keep )?(?:said|told|flagged|mentioned|telling|saying)"
    r"|you keep|how many times (?:do|have|must) i|(?:second|third|fourth|\dth|last|\w+th) time"
    r"|we(?:'ve)? (?:went|been|talked|discussed)|you\b.{0,30}\bagain|still (?:see|gett|us|add|do|writ)ing"
    r"|every (?:single )?(?:morning|session|day))\b",
    r"[说說讲講提][过過]|(?:怎么|你|这[回次])又(?!.{0,3}[错挂崩])|又忘|多少[次遍]|几[次遍]"
    r"|第[二三四五][次遍回]|再说一[次遍]|老是|上[次回]就",
    r"\bte (?:lo )?(?:he )?di(?:je|cho)\b|déjà dit|schon (?:\w+ )?gesagt|já (?:te )?disse|何度も|前にも言",
)
CHANGE_PATTERN = compile_pattern(
    r"\b(?:we|i)(?:'ve| have)? (?:\w+ )?(?:switched|moved|migrated|dropped|replaced|decided|agreed"
    r"|upgraded)\b|\bwe're off\b",
    r"\b(?:we no longer|(?:is|are) (?:gone|retired|deprecated)|these days|nowadays|(?:got|was"
    r"|been) (?:renamed|moved))\b",
    r"已经?[^，。]{0,6}(?:换成|迁到|迁移|弃用|下掉|下线|改用|升到)|[搬迁换]到.{1,10}了|现在(?:是|都|用|改)"
    r"|定了|决定|[改换]成.{1,12}了|起改",
)
"""A decision that replaces an earlier state."""
RETRACTION_PATTERN = compile_pattern(
    r"\bnever ?mind\b|\bnvm\b|\bchanged my mind\b|\bno rule needed\b|\btake (?:that|it|this) back\b|\bi take back\b",
    r"(?:^|[.!] )(?:withdrawn|disregard|retracted|rescinded|revoked)[.!]|\bi (?:withdraw|retract|rescind)\b",
    r"\bpretend i (?:never|didn't)\b|\b(?:scrap|forget|drop) the whole (?:idea|thing)\b|laisse tomber|n'ai rien dit",
    r"(?<!n't )(?<!not )(?<!dont )(?<!never )"
    r"\b(?:scratch|forget|ignore|disregard|cancel|drop|scrap|undo|strike) (?:about )?"
    r"(?:(?:that|it)(?! \w)|(?:what )?i (?:just |ever )?(?:said|asked)|my (?:last|earlier|previous)"
    r"|(?:that|the|this)(?: \S+){0,4} (?:rule|preference|thing|instruction|request)\b)",
    r"(?:那条|这条)[^，。]{0,12}不用管",
    r"撤回|收回(?:刚才|之前|那|这|前)|当我没说|當我沒說|作废|作廢|不算数|改主意",
    r"(?:那条|这条|刚才说的)[^，。]{0,12}(?:不要了|算了|取消|不用了)|(?:那|这)[条个](?:规则|要求"
    r"|约定)[^，。]{0,6}[删去][了掉]",
    r"\bvergiss (?:es|das)\b|\boublie (?:ça|ce que)|\bolv[ií]d(?:alo|a (?:eso|lo que))|\besquece\b",
    r"取り消し|撤回し|やっぱり?(?:なし|やめ)|忘れて(?:[。、]|$|ください)",
    r"취소|забудь",
)
"""The user withdraws what they said."""
DISMISSAL_PATTERN = compile_pattern(
    r"\b(?:don't bother|dont bother|(?:just|only|was) (?:kidding|joking)|(?:other|another|wrong) (?:repo|project|chat)"
    r"|(?:leave|keep) (?:it|them|things|everything) (?:as|the way)|(?:go|going) back to (?:how|the way|normal))\b",
    r"^\W*(?:[哎唉呃嗯额啊哦那]\W*)*(?:算了|别了|不用了|不要了)|开玩笑|照[常旧]|(?:保持|恢复)原[样来]|另一个项目|发错",
)
"""The user withdraws their previous message, if this one is short."""
_OBJECTION_PATTERN = compile_pattern(r"\b(?:no|nah|nope|don't|dont|stop|too \w+ing|skip|leave)\b", r"[别不]|去掉|算了")
_ADDITION_PATTERN = compile_pattern(r"\b(?:either|also|and (?:don't|no))\b", r"也|还有|另外")
_REVERSAL_PATTERN = compile_pattern(
    r"\bsecond thoughts?\b|^\W*(?:\w+\W+)?actually,? (?:no|don't)\b", r"还是[别不]|说[反错]了"
)
_CESSATION_PATTERN = compile_pattern(
    r"\b(?:i won't|back to|keeping|i'll (?:leave|stop|drop|skip)|no change|as (?:before|is|it was)|without"
    r"|forgotten)\b",
    r"不.{0,6}了|保持|照旧|恢复|取消",
)
_STATUS_QUO_PATTERN = compile_pattern(
    r"\b(?:as (?:they|it|we) (?:are|were|is|was)|as before|disregarded|withdrawn|scrapped|no (?:such |new )?rule)\b",
    r"(?:保持|维持|恢复)(?:原[样状来]|现状|不变)|照旧|照原来|还[是按用]原来|当(?:你)?没说|[作撤][废回]",
    r"今のまま|wie (?:bisher|gehabt)|bleibt bei|como (?:antes|estaba)|comme avant|как раньше|그대로",
)
RECONSIDERATION_PATTERN = compile_pattern(
    r"\b(?:actually|on second thoughts?|after all|(?:go|switch|going) back to|no longer|i was wrong|wait|turns out"
    r"|no need|(?:don't|dont) (?:need|have) to|you can stop|second thought|too (?:annoying|much|noisy|slow"
    r"|strict)|nah|hm+)\b",
    r"算了|还是.{0,20}吧|改回|换回|恢复|照旧|不用再?.{0,12}了|不必|搞错|说错|记错|等等|太[烦吵啰麻]|受不了|やっぱり",
)
"""The user may be withdrawing something, which only the model can tell."""

COORDINATOR_PATTERN = compile_pattern(
    r"\b(?:and|plus|as well as)\b|[;；]|并且|而且|以及|还要|还得|同时|另外|，[也再并]|和|それと"
)
CLAUSE_BOUNDARY_PATTERN = compile_pattern(COORDINATOR_PATTERN.pattern, r"[,，。]\W*\w|\. \w")
WITHDRAWAL_WORD_PATTERN = compile_pattern(
    r"\b(?:never ?mind|scratch|forget|ignore|disregard|cancel|drop|scrap|undo|strike|take|back|changed?|about|what|said"
    r"|asked|last|earlier|previous|no|needed|rule|preference|thing|instruction|request)\b",
    r"[那这][条个]|刚才|说的|规则|要求|约定|不要了?|不用[了管]|算了|取消|[删去][了掉]",
)
"""The words of a match of `RETRACTION_PATTERN` that do not name its subject."""
ANAPHOR_PATTERN = compile_pattern(
    r"^.{0,30}\b(?:that|those|them|das)\b|\bdo (?:this|that)\b|^\W*(?:this|it|they|so)\b|^\W*(?:这[个点条样事]|那|所以)"
)
EXPLANATION_PATTERN = compile_pattern(
    r"^\W*(?:i|you|your|they|it|that|this|those|these|because|otherwise|why|if i)\b", r"^(?:[我你这那]|因为|不然)|太"
)
"""A sentence that gives the complaint or the reason behind a rule."""

_FILLER_PATTERN = compile_pattern(
    _STORE,
    _STORE_ZH,
    r"\b(?:remember|memori[sz]e|save[ds]?|saving|add(?:ed|ing)?|put|writ(?:e|ten|ing)|record(?:ed)?|stored?"
    r"|noted?|make|down|forget"
    r"|update[ds]?|from|now|here|going|forward|future|next|time|sessions?|threads?|always|never|again|exceptions?|mind"
    r"|keep|do(?:n't|ne)?|not?|yes|yeah|ok(?:ay)?|please|pls|thanks|sure|good|great|sorry|understood|got|both|two|one"
    r"|i(?:'ll|'ve|'m)?|you|your|my|we|it|that|this|these|them|the|an?|to|in|into|on|for|and|so|as|is|of|can|will|have"
    r"|also|just|project|like|way|won't|happen|follow|told|said|how|many|times)\b",
    r"记住|記住|保存|记录|添加|更新|以后|今后|下次|这样|这个|这条|这点|那个|规则|项目|帮我|一下|已经|明白"
    r"|收到|抱歉|注意|别忘|不要忘|不会|说过|多少[次遍]"
    r"|[请把写记存加进到入在下来里中了吧啊哈好的都就也我你它已会再犯对是行]",
    r"[\s!-/:-@\[-`{-~\u2010-\u2027\u3000-\u303f\uff01-\uff0f\uff1a-\uff20]",
)
_MIN_CONTENT_BYTES = 4
_MAX_DISMISSAL_BYTES = 120
_MAX_OBJECTION_BYTES = 180


def is_withdrawal(message: str) -> bool:
    """Return whether the wording of `message` alone withdraws the user's previous message."""
    is_short = len(message.encode(errors="replace")) <= _MAX_DISMISSAL_BYTES
    return bool(RETRACTION_PATTERN.search(message) or (is_short and DISMISSAL_PATTERN.search(message)))


def is_objection(message: str, reply: str) -> bool:
    """Return whether `message` is a brief objection, after which the agent says in `reply` that it stops something."""
    if max(len(text.encode(errors="replace")) for text in (message, reply)) > _MAX_OBJECTION_BYTES:
        return False
    if any(pattern.search(message) for pattern in (STANDING_PATTERN, TEMPORARY_PATTERN, _ADDITION_PATTERN)):
        return False
    is_confirmed = _STATUS_QUO_PATTERN.search(reply) or (
        _OBJECTION_PATTERN.search(message) and _CESSATION_PATTERN.search(reply)
    )
    return bool(is_confirmed or _REVERSAL_PATTERN.search(message))


def has_content(sentence: str) -> bool:
    """Return whether `sentence` says more than "remember that" or "noted, I will from now on"."""
    return len(_FILLER_PATTERN.sub("", sentence).encode(errors="replace")) >= _MIN_CONTENT_BYTES
