"""Closed sets of words: alternatives that exclude each other, scopes, and the topics of headings."""

import re

from threadkeeper.detectors.rules.phrases import compile_pattern

type Member = tuple[str, int]
"""The name of a set, and the index of one of its members."""


class WordSets:
    """Named sets. Commas separate a set's members, and each member is a pattern of its synonyms."""

    def __init__(self, **sets: str) -> None:
        self._members = {
            (name, index): re.compile(member.strip())
            for name, text in sets.items()
            for index, member in enumerate(text.split(","))
        }
        alternatives = "|".join(member.pattern for member in self._members.values())
        # Latin words need boundaries; Chinese words have none. A group for each member slows the search.
        boundary = r"(?:(?<![a-z0-9_])|(?![a-z0-9_]))"
        self._pattern = re.compile(rf"{boundary}(?:{alternatives}){boundary}")

    def find_members(self, text: str) -> frozenset[Member]:
        words = set(self._pattern.findall(text.casefold()))
        return frozenset(
            member for word in words for member, pattern in self._members.items() if pattern.fullmatch(word)
        )

    def remove_members(self, text: str) -> str:
        return self._pattern.sub(" ", text.casefold())


def have_different_members(first: frozenset[Member], second: frozenset[Member]) -> bool:
    """Return whether both have members of one set, and none of that set in common."""
    names = {name for name, _ in first} & {name for name, _ in second}
    return bool(names - {name for name, _ in first & second})


CHOICES = WordSets(
    node_packages="npm, pnpm, yarn, bun",
    python_packages="pip, poetry, uv, pipenv, conda, pdm",
    java_build="maven|mvn, gradlew?",
    node_tests="jest, vitest, mocha",
    python_tests="pytest, unittest",
    browser_tests="cypress, playwright, selenium",
    python_formatter="black, ruff, yapf, autopep8",
    node_formatter="prettier, biome",
    bundler="webpack, vite, parcel",
    database="postgres(?:ql)?, mysql, sqlite, mongodb",
    indentation="tabs?|制表符, spaces|空格",
    quotes="single[ -]quot\\w+|单引号, double[ -]quot\\w+|双引号",
    letter_case="camel ?case|小?驼峰, snake[_ ]case|下划线, kebab[- ]case|短横线|中划线, pascal ?case|大驼峰",
    language="english|英文|英语, chinese|(?:简体)?中文|汉语, japanese|日文|日语, german, french, spanish",
    spelling="british, american",
    units="metric|公制, imperial|英制",
    temperature="celsius|摄氏, fahrenheit|华氏",
    merging="squash\\w*, merge commits?, rebase[- ]merg\\w+",
    styling="tailwind(?:css)?, css modules, styled-components, sass|scss",
    state_store="redux, zustand, mobx, jotai, pinia, vuex",
    orm="prisma, drizzle, typeorm, sequelize, mybatis, hibernate|jpa",
    dataframes="pandas, polars",
    date_library=r"moment\.?js, day\.?js, date-fns, luxon",
    queue="kafka, rabbitmq, rocketmq, nats, sqs",
    pipeline="github actions, gitlab ci, jenkins, circleci, buildkite",
    tracker="jira, linear, github issues, asana, trello",
    cloud="aws, gcp|google cloud, azure, 阿里云, 腾讯云, vercel, netlify, heroku",
    docstrings="google[- ]style, numpy[- ]style, sphinx[- ]style",
    components="element[ -](?:plus|ui), naive ui, ant ?design|antd, vant, tdesign, mui|material ui, chakra, shadcn",
    messenger="slack, discord, telegram, 钉钉|dingtalk, 飞书|feishu, 企业微信|企微, 微信",
    citations="apa, mla, chicago, ieee, harvard",
    time_zone="utc, local time|本地时间|北京时间",
    line_endings="lf, crlf",
)
SINGLE_PURPOSE_CHOICES = frozenset(
    {
        "node_packages",
        "python_packages",
        "components",
        "citations",
        "java_build",
        "node_tests",
        "python_tests",
        "indentation",
        "quotes",
        "spelling",
        "units",
    }
)

SCOPES = WordSets(
    environment="local(?:ly)?|dev|development|本地|开发环境, staging|预发|测试环境, prod|production|生产|线上环境, ci",
    tier="front-?end|client|前端|客户端, back-?end|server|后端|服务端",
    platform="ios, android|安卓, web|网页, desktop|桌面端, 小程序",
    system="windows, mac(?:os)?, linux",
    language="python|py, go|golang, rust, java, kotlin, swift, typescript|javascript|tsx?|jsx?, ruby, php, sql,"
    " shell|bash, ya?ml, makefiles?, markdown, css",
    test_level="unit|单元测试|单测, integration|集成测试, e2e|end-to-end|端到端",
    audience="internal|内部|对内, external|public|customers?|外部|对外|客户",
    chat="group chats?|groups|群聊, dms?|direct messages?|私聊",
    week="weekdays?|工作日, weekends?|周末",
    bound="min(?:imum)?|at least|最[少小低]|至少|下限, max(?:imum)?|at most|最[多大高]|上限",
    age="new|新代码|新项目|新模块, legacy|existing|老代码|旧代码|存量|遗留",
)

TOPIC_WORD_PATTERN = compile_pattern(
    r"(?:cod(?:e|ing)|style|format(?:ting)?|nam(?:e|ing)|tool(?:ing|chain)?|command|script|git|commit|branch(?:es|ing)?"
    r"|workflow|process|test(?:ing)?|build(?:ing)?|set ?up|install(?:ation|ing)?|dependenc(?:y|ies)|package"
    r"|manage(?:r|ment)|environment|stack|tech|quality|review|security|safety|communication|language|tone|writing"
    r"|response|repl(?:y|ies)|output|development|doc|documentation|config(?:uration)?|architecture|structure"
    r"|lint(?:ing)?|basic|standard|practice|best|pull|request|pr|release|deploy(?:ment|ing)?|and|the|about|me"
    r"|of|for|project|repo)s?",
    r"代码|编码|风格|格式|命名|工具链?|常用|命令|提交|分支|工作流|流程|测试|构建|安装|依赖|包?管理|环境|技术栈|质量"
    r"|评审|安全|沟通|语言"
    r"|写作|回复|输出|开发|文档|配置|架构|发布|部署|关于我|项目|[与和及]",
)
"""A heading of these words groups rules by topic. Any other word can name a component, which is a scope."""
NEUTRAL_WORD_PATTERN = compile_pattern(
    r"(?:rule|convention|guideline|instruction|preference|principle|lesson|learned|learning|note|memory|memories"
    r"|general|misc|miscellaneous|other|more|additional|added|later|new|recent|latest|update|updated|change|feedback"
    r"|correction|decision|gotcha|pitfall|tip|faq|important|critical|key|core|team|personal|user|my|our|working"
    r"|agreement"
    r"|always|never|do|don['’]?t|not|must|avoid|forbidden|allowed|required|you|from|claude|agent|md|current)s?",
    r"规则|规范|约定|偏好|原则|要求|注意事项|注意|记忆|备忘录?|备注|笔记|通用|其[他它]|杂项|补充|新增|最新|最近"
    r"|更新|变更|调整|反馈|经验|教训"
    r"|踩坑|常见问题|重要|核心|基本|团队|个人|用户|必须|禁止|不要|推荐|说明|记录",
)
"""A heading or a lead-in of these words does not restrict its statements."""
NOTES_TITLE_PATTERN = compile_pattern(
    r"feedback|lessons|learn(?:ed|t|ings)|^\W*(?:added|imported)|past sessions", r"反馈|意见|教训"
)
"""A heading with one of these words says where its statements came from, whatever its other words are."""
SCOPE_TITLE_PATTERN = compile_pattern(
    r"^\W*(?:in|on|for|under|inside|with|at)(?= )|(?:service|app|site|board|package|module|mode|server|cluster)$",
    r"(?:[站端板版]|服务|模块|环境|模式|后台|目录)$|^(?:在|针对|对于|仅)",
)
"""A heading of this form restricts its statements even in contrast to statements that have no heading."""
