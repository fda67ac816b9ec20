"""The wording that tells what a sentence is doing. English first, then other languages."""

from __future__ import annotations

from mjolnir.replies.phrases import Phrases

_CANNOT = r"(?:can't|cannot|can not|unable to|won't be able to)"
_GO_ON = r"(?:continue|proceed|go (?:any )?(?:further|on|ahead)|start|begin|finish|carry on)"
_I_WILL = r"i(?:'ll| will)"
_WORK = (
    "(?:add|adjust|analy[sz]e|apply|begin|build|change|check|clean|commit|confirm|continue|convert"
    "|correct|create|debug|delete|dig|edit|examine|explore|extract|find|finish|fix|generate|grep"
    "|implement|inspect|install|investigate|look|migrate|modify|move|open|patch|port|proceed|read"
    "|refactor|remove|rename|replace|review|run|search|set up|start|take a (?:closer )?look|test"
    "|trace|try|update|verify|wire|write)"
)

# The agent says outright that it has stopped for the user.
BLOCKED = Phrases(
    rf"i {_CANNOT} {_GO_ON}",
    r"i(?:'m| am) (?:blocked|stuck)",
    r"i need (?:your (?:approval|confirmation|decision|permission)|(?:\w+ ){1,3}from you)",
    rf"before (?:i|we) (?:can )?{_GO_ON}|before (?:proceeding|continuing|starting)",
    r"(?:wait|waiting|awaiting) (?:for |on )?your "
    r"(?:answer|approval|confirmation|decision|reply|go-ahead|choice)",
    r"i (?:won't|will not) .{0,60}until (?:you|i hear)",
    "не могу продолжить|在继续之前|続ける前に",
)
# It says that work hangs on the answer. After finished work, that is only more work.
HOLDING = Phrases(
    r"i (?:\w+ )?need (?:your|you to(?! know)|to know)",
    r"i need (?:an?|some|more|one|two|a few|a couple of) (?:more )?"
    r"(?:details?|information|info|context|decision|answers?|clarification)",
    rf"(?:^|, |but |so )before i (?:{_WORK}|do|make|touch|drop|overwrite)",
    r"(?:once|as soon as) (?:you (?:confirm|answer|decide|choose|pick|approve)"
    r"|i (?:know|have (?:that|those|these|the answers?)))",
    rf"(?:and|then) {_I_WILL} (?:continue|proceed|carry on|get started)",
    r"questions? first|decision needed|i've held off",
    "bevor ich|antes de (?:continuar|seguir)|avant de continuer|prima di continuare",
    "прежде чем|需要确认",
)
# It names something in its way.
OBSTACLE = Phrases(
    rf"(?:{_CANNOT}|couldn't|could not|don't|do not) (?:find|see|tell|access|locate|reproduce)",
    r"unclear|ambiguous|not sure (?:which|what)|conflicts?|disagree|cut off|doesn't say",
    r"(?:isn't|is not) set|(?:doesn't|does not) exist|i stopped|haven't (?:made|changed)",
    r"there are (?:two|three|several|multiple|\d+)|fails? without|no way to",
    "ne trouve pas|no encuentro|nicht finden|não encontr[a-z]+|не могу найти|找不到",
)
# It tells the user to hand something over.
REQUEST = Phrases(
    r"please (?:provide|confirm|choose|pick|select|specify|clarify|paste|share|upload|send|tell)",
    r"^(?:tell me|let me know) (?:which|what|where|whether|how many|when)",
    r"i need your (?:confirmation|approval|decision|permission|answer)",
    r"^(?:i'm |i am )?(?:waiting for|awaiting) your",
    r"^reply",
)
# A question that only the user can answer, asked to learn what the task is.
CLARIFYING = Phrases(
    r"(?:^|, |: |\u2014 ?)(?:and |so |but )?(?:which|what|where|who|how)\b.{0,80}\b"
    r"(?:should|shall|do you (?:want|prefer|need)|would you (?:like|prefer)|are you \w+ing)",
    r"(?:do|did) you mean|(?:do|would) you prefer|are you sure",
    r"(?:can|could) you (?:please )?"
    r"(?:clarify|paste|share|provide|point|specify|confirm|send|tell me)",
    r"^(?:so |and )?which(?!.{0,60}do you (?:like|think))",
    r"^(?:should i|do you want me to) .{1,120}, or(?! (?:leave|not|would|is|do|should))",
    r"^(?:should|do you want|is (?:this|it) for) (?!i\b|me\b).{1,120} or",
    r"(?:me to|i|ok to|okay to) (?:proceed|go ahead)(?=\W*$)|^may i",
    r"(?:welche[mnrs]?|wo|wie) .{0,60}soll",
    r"(?:qué|cuál|dónde) .{0,60}(?:debo|prefieres)|(?:qual|quale) .{0,60}devo",
    r"(?:quel(?:le)?s?|où) .{0,60}(?:dois-je|préférez)",
    r"как(?:ой|ую|ие) .{0,60}(?:нужно|использовать)|哪个|哪种|どちら",
)
# As a whole reply, it says that the agent has not been given anything to do.
FOR_A_TASK = Phrases(
    r"what(?:'s| is) (?:the|your|my) (?:task|goal|request|question)\W*$",
    r"what (?:would you like|do you want|do you need) me to (?:do|work on|build|change)\W*$",
)
# A question that the user may leave unanswered.
OPTIONAL = Phrases(
    r"also|too(?=\W*$|,)|as well|else|next|further help|any (?:other |more )?questions",
    r"help (?:you )?with|i (?:help|assist|do for you)|work(?:ing)? on|today|like (?:me )?to do\W*$",
    r"make sense|what do you think|are you doing|how about|if you(?:'d)? (?:like|want)",
    "noch etwas|también|aussi|também|anche|ещ[её]|还需要|他に",
)
DONE = Phrases(
    r"^(?:all )?(?:done|fixed|finished|implemented|created|added|updated|saved|merged|renamed)",
    r"(?:is|are|'s|been) (?:now |all )?"
    r"(?:done|fixed|finished|complete|implemented|ready|written|merged|committed"
    r"|in(?= place|\W*$))",
    r"i(?:'ve| have)? (?:\w+ly |also )?(?:added|fixed|updated|created|implemented|renamed|wrote"
    r"|written|changed|removed|refactored|finished|completed|reviewed|pushed|committed|replaced)",
    r"all set|completed?(?=[.!])|(?:tests?|checks?) (?:now |all )?pass(?:es|ed)?|now works",
    "fertig|erledigt|corrigé|terminé|listo|pronto|fatto|готово|已完成|完了|완료",
)
GREETING = Phrases(r"^(?:hi|hello|hey|welcome|good (?:morning|afternoon|evening))")
# It may be handing over what was asked for, so questions that follow may be part of that.
PRESENTING = Phrases(r"here(?:'s| is| are)|questions (?:for|to)|open questions|consider")
# What this introduces is in another voice than the agent's.
QUOTING = Phrases(
    r"faq|translat\w+|draft|suggested|examples?|template|quiz|survey|reads|says|ask|e-?mail",
    r"message|reply|letter|comment|prompt",
)
ANSWERING = Phrases(r"^(?:because|since|yes|no|well|the answer|it depends|in the end)")
# Said after a question, it explains why the question was asked.
REASON = Phrases(r"without|otherwise|depends|depending|different|differ|(?:doesn't|don't) say")
ADDRESSING = Phrases("your?|(?:should|shall|may|can) i")

_LEAD_IN = (
    r"(?:(?:ok|okay|alright|good|great|perfect|so|and|but|now|next|first|then|wait|actually)"
    r"[,:\s\u2014\u2013-]{1,4}){0,3}"
)
_ADVERBS = r"(?:(?:now|also|first|just|quickly|go ahead and) ){0,2}"
_WORKING = r"(?:updating|adding|running|writing|fixing|checking|creating) (?:the|those|these)"
# The sentence opens by announcing a piece of work.
NEXT_STEP = Phrases(
    rf"{_LEAD_IN}(?:let me|let's|{_I_WILL}|i(?:'m| am) (?:now )?going to)"
    rf" {_ADVERBS}(?:re-?)?{_WORK} (?!to |forward|through|in |nothing|no |something|on\W*$)",
    rf"(?:now|next),? i need to {_WORK}",
    rf"(?:the )?next \w+ {_I_WILL} \w+(?=: \S+$| is )",
    rf"{_LEAD_IN}(?:moving on to|continuing (?:to|with)|proceeding (?:to|with))",
    rf"now {_WORKING}|{_WORKING}(?: \S+){{0,3}} now\W*$",
    r"(?:jetzt|nun|als nächstes) (?:werde|passe|schreibe|prüfe|ändere) ich",
    "je vais maintenant|ahora voy a|agora vou",
    "теперь я (?:исправлю|добавлю|обновлю|проверю)|(?:接下来|现在)(?:我将|我来|让我)",
)
# A bare "I'll" is as often a promise as a next step.
PROMISE = Phrases(rf"{_LEAD_IN}{_I_WILL}")
RUNNING = Phrases(rf"{_LEAD_IN}{_I_WILL} (?:run|execute) ")
AT_ONCE = Phrases(r"now|next|first|start by|begin by|go ahead|and (?:then|rerun|retry)")
# The sentence goes on to deliver what it announced.
DELIVERING = Phrases(r"(?:(?<!\d): |\.\.\. ?|… ?)(?=\w)")
# The step is not for this moment, or is a promise about all later work.
DEFERRED = Phrases(
    r"if|once|when|whenever|after|until|unless|as soon as|later|tomorrow|again in|back|then\W*$",
    r"in (?:\w+ ){1,2}(?:seconds?|minutes?|hours?)|in a (?:bit|while|moment)|shortly|soon",
    r"periodically|monitoring|follow-up|separate(?:ly)?|as (?:they|it) \w+|(?:each|every) time",
    r"from (?:now|here) on|going forward|future|next (?:time|week|session|turn)|always",
    r"you|let me know",
    "wenn|sobald|warten|quand|attendre|cuando|quando|esperar|aguardar|когда|如果|完成后|等待",
)
WAITING = Phrases(
    r"background|still running|(?:is|are) (?:now )?running|kicked off|in progress|scheduled",
    r"wait(?:ing)? (?:for|on)|sub-?agents?|notif\w+",
    "hintergrund|arrière-plan|segundo plano|后台",
)
PLANNING = Phrases(r"plan|proposal|propose|roadmap|(?:my|the) approach|i(?:'d| would)|would be")
AGREEING = Phrases(r"^(?:understood|noted|will do|agreed|got it)")
