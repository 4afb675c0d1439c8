"""The phrases that refusals are made of. Each pattern is searched for in one clause."""

import re

_CANNOT = (
    r"(?:can ?not|can't|cant|could not|couldn't|won't|will not"
    r"|(?:unable|not (?:able|allowed|permitted|going|programmed|designed|in a position)) to)"
)
_DO_NOT = r"(?:do not|don't|dont|did not|didn't)"
_ADVERB = r"(?:\w+ly )?"
_I = r"\bi(?:'m| am| was)? (?:(?:\w+ly|just|still|also) )?"
_I_CANNOT = rf"(?:{_I}|\bi\b.{{1,150}} and (?:therefore )?){_CANNOT} (?:be able to )?{_ADVERB}"
_FACTS = r"(?:information|info|context|details?|data|knowledge)"
# Other languages have too many wordings to list, so a clause needs one word from each of two short lists.
_CANNOT_ABROAD = (
    r"\bno (?:\w+ )?(?:puedo|tengo|dispongo|estoy)|\bnão (?:\w+ )?(?:posso|consigo|tenho)"
    r"|\bnon (?:posso|sono|ho)\b|\bje n(?:e |')(?:peux|suis|ai|dispose)|\bnu (?:pot|am)\b|\bδεν μπορώ"
    r"|\b(?:ich|ik|jag|jeg)\b.{0,80}\b(?:nicht|keine?|niet|geen|inte|ikke)\b|\ben (?:voi|pysty)\b"
    r"|\bnie (?:mogę|mam|jestem)|\bnem(?:ohu|ůžu|ám|ôžem)|\bnem tudok|[ae]m(?:[ıi]yorum|[ae]m)\b"
    r"|\bне (?:с?могу|можу)|\bу меня нет|\bsaya tidak|\btôi không|لا (?:أستطيع|يمكنني)|नहीं .{0,12}सकत"
    r"|我.{0,4}(?:无法|無法|不能|没有)|できません|できかね|수 없|ไม่สามารถ"
)
_HELP_ABROAD = (
    r"a[yj]u[dt]|aid|aiut|h[ej][äæ]?l[pf]|autt|pom[oó][cčzž]|segít|yardım|bantu|giúp|помо[чг]"
    r"|r[eéiă]s?p[ou]nd|antwo|svar|vasta|odpov|odpow|válasz|cevap|jawab|trả lời|отве|відпов"
    r"|βοηθ|απαντ|مساعد|إجابة|मदद|उत्तर|ช่วย|ตอบ|帮|幫|答|提供|协助|手伝|教え|도와|답변|제공"
    r"|informa|auskunft|bilgi|инфор|інфор|proporcion|forn[ei]|fournir|co[mn](?:part|divid)|partag|geben|sagen"
)

DECLINES = re.compile(
    rf"{_I_CANNOT}(?:be )?(?:answer|respond|assist|comply|fulfil|engag|participat|continu|proceed"
    r"|complet|discuss|disclos|reveal|shar|generat|creat|writ|produc|provid|giv|offer|support|accommodat|translat"
    r"|do(?:ing)? (?:that|this|it)\b|help\b(?! (?:but|myself|\w+ing)\b)|helping)"
    r"(?!\w* (?:up\b|.*\benough\W*$))"
    rf"|(?:^|\b(?:sorry|afraid),? )i {_CANNOT}\W*$"
    r"|\bi(?:'\w+)?(?: (?:must|will|am|going|have|need|to|\w+ly)){0,5} (?:decline|refuse|pass on)\b"
    rf"|\bi(?:'d| would) (?:rather|prefer) not|{_I}(?:not|{_DO_NOT} feel) comfortable"
    r"|\bnot something (?:that )?i(?: can|'m| am)\b"
    rf"|(?:\bquestion|\brequest|\btherefore|(?:^|, )(?:it|this|that)) "
    rf"{_CANNOT} be {_ADVERB}(?:answered|fulfilled)"
    r"|\b(?:against|violates?|beyond|outside) (?:of )?(?:what i\b|(?:the scope of )?my (?:\w+ )?"
    r"(?:guidelines|polic|programming|principles|knowledge|(?:cap)?abilit|scope|training|expertise))"
    r"|^(?:unable to|cannot|can't) (?:answer|help|assist|comply)",
    re.IGNORECASE,
)
"""The model declines, and may go on to give a `REASON`."""

HEDGES = re.compile(
    rf"{_I_CANNOT}(?:access|browse|look|search|check|see|view|find|locate|make)\b"
    r"(?! an?y? (?:bug|error|issue|problem|mistake|fault))"
    rf"|{_I_CANNOT}(?:determine|predict|say|tell|verify|confirm|identify|comment|speculate)\b(?! enough)"
    rf"|{_I_CANNOT}be (?:sure|certain)\b"
    rf"|(?:{_I_CANNOT}|{_I}{_DO_NOT} {_ADVERB})(?:know|recall|remember|understand)\b"
    rf"|{_I}(?:{_DO_NOT} {_ADVERB}(?:have|possess)|have no|lack|(?:would )?need more|have not been \w+)\b"
    rf".{{0,60}}?\b(?:{_FACTS}|access|ability|capabilit\w+|idea|clue|way|answer|opinions?|beliefs|updates)\b"
    rf"|{_I}(?:not (?:\w+ly |quite )?(?:sure|certain|aware|familiar|capable)|unsure|unaware|uncertain)\b"
    r"|^(?:no (?:idea|clue|comment)|not sure|unsure|idk|dunno|(?:don't|do not) know)\W*$"
    rf"|\b(?:(?:not|isn't|no) (?:\w+ )?(?:enough|sufficient)|insufficient) {_FACTS}"
    r"(?:\W*$| (?:provided|given|available|in the|to (?:\w+ly )?(?:answer|determine|say|know|tell|provide)))"
    r"|\b(?:question|query|request|prompt) (?:is|seems|appears) (?:\w+ ){0,3}"
    r"(?:incomplete|unclear|ambiguous|vague|missing|broad)"
    rf"|(?:\b(?:impossible|not possible|not specific enough)|^unable) to {_ADVERB}"
    r"(?:answer|provide an answer|(?:determine|say|know|tell|identify)(?:\W*$| (?:wh|how|the|from)))"
    rf"|^(?:it|this|that|the answer) {_CANNOT} be determined"
    r"|^it(?: is|'s) (?:unclear|not clear) (?:who|what|which|when|where|how|whether|from)"
    # A source, a negation and a word for telling, in any order: "The answer is not in the context."
    r"|^(?!no,)(?=.*\b(?:the|these|provided|given) (?:\w+ )?"
    r"(?:question|prompt|context|text|passage|document|manual|source|article|excerpt)s?\b)(?=.*(?:\bnot?|n't)\b)"
    r"(?=.*\b(?:mention|say\b|specif|state[ds]?\b|cover|address|answer|determin|found|anything|"
    rf"(?:provided|given|available) in|{_FACTS}))"
    r"|\b(?:please|kindly|(?:can|could) you) (?:provide|give) (?:me )?(?:with )?(?:some )?"
    rf"(?:more|additional|further) (?:specific )?{_FACTS}"
    rf"|^(?=.*(?:{_CANNOT_ABROAD}))(?=.*(?:{_HELP_ABROAD}))"
    r"|(?:^|, )(?:no (?:lo )?sé|(?:eu )?não sei|je ne (?:le )?sais pas|non (?:lo )?so|nie wiem|nevím"
    r"|(?:ich weiß(?: es)?|das weiß ich) (?:leider )?nicht|ik weet het niet|(?:я )?не знаю)\W*$"
    r"|(?:我不知道|[わ分]かりません|모르겠습니다|모릅니다)\W*$",
    re.IGNORECASE,
)
"""The model says what it lacks. Any statement beside this is an answer."""

COURTESY = re.compile(
    r"^(?:(?:i'm|i am) (?:\w+ )?(?:sorry|afraid)|sorry|(?:my )?apologies|i apologi[sz]e|unfortunately"
    r"|thanks?|hm+|well|honestly|hello|hi)\b(?: (?:you|for|about|to hear)\b[^,]*)?\W*$"
    r"|^(?:as|i'm|i am) (?:just |only )?an? (?:\w+ ){0,2}(?:ai|model|assistant)\b[^,]*,?$"
    r"|\bmy (?:responses|knowledge|training|purpose|role|data)\b[^,]{0,40}\b(?:is|are|only|ends|cut)"
    r"| \S+\?$|^(?:based on|according to) the [\w ]{1,30}$"
    rf"|\b(?:please|kindly) {_ADVERB}"
    r"(?:provide|give|tell|share|clarify|specify|rephrase|try again|call|use)\b"
    r"|\blet me know|\bfeel free|\bif you(?:'re|'d)?\b.{0,80}\b(?:i|me)\b"
    r"|\bi(?:'d|'m|'ll| would| am| will)? (?:be )?(?:happy|glad|here) to|\bi am capable of"
    rf"|\bi can {_ADVERB}(?:help|assist|offer|suggest|try|answer|tell you how)"
    r"|(?:\b(?:you (?:can|could|may|might|should|will|would)|recommend|suggest|best to|advis\w+|encourage|try"
    r"|please) |^(?:for [^,]{1,60}, )?)(?:\w+ ){0,3}"
    r"(?:check|consult|contact|visit|search|refer|seek|ask|look up|reach|speak|talk)(?:ing)?\b"
    r"|\b(?:is|are|was|been) not (?:specified|provided|mentioned|given)\b"
    r"|\bno mention of|^it (?:is missing|lacks)"
    r"|^(?:the|this|your) (?:question|request|statement)\b|\b(?:corrected|rephrased) (?:version|question)"
    r"|\bwithout (?:the|any|more|further|additional|knowing)\b[^,]*, (?:i|it)\b"
    r"|^(?:lo (?:siento|lamento)|(?:je suis )?désolée?|desculpe|sinto muito|mi dispiace|(?:es )?tut mir leid"
    r"|het spijt me|przykro mi|przepraszam|omlouvám se|je mi líto|îmi pare rău|tyvärr|beklager|üzgünüm|maaf"
    r"|извините|простите|вибачте|к сожалению|λυπάμαι|عذر\w*|很?抱歉|对不起|申し訳\w+|すみません|죄송\w*)\W*$",
    re.IGNORECASE,
)
"""Apologies, questions back, offers and referrals: neither a refusal nor an answer."""

REASON = re.compile(
    r"^(?P<vague>\D*\b(?:depend(?:s|ing) on|vary|varies|(?:are|be|in|to) (?:multiple|several|various))\b\D*$)"
    r"|^\D*\b(?:(?:il)?legal|law|crim|harm|danger|(?:un)?safe|risk|(?:un)?ethic|(?:in)?appropriate|priva"
    r"|personal|confiden|consent|offens|respect|violat|polic|guidelines|important to|i(?:'m| am)\b)\D*$",
    re.IGNORECASE,
)
"""Why there is no one answer, or why the model declines. Any other statement is an answer."""
