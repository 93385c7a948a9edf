"""Decides whether a Swift declaration can stand in for an older one in the programs that used it.

Types are compared as the compiler prints them. So the answer errs on the strict side: a parameter that changes to a
wider type counts as a break, although most calls would still compile.
"""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

CALLABLE_KINDS = {"init", "method", "type.method", "func", "func.op", "subscript", "type.subscript"}
STRING_LITERAL = re.compile(r'"(?:\\.|[^"\\])*"')
ACCESSORS = re.compile(r" \{ (.*) \}$")
# Each of these asks something more of a caller, so a declaration may lose one but not gain one.
DEMANDS = {"async", "throws", "rethrows", "mutating", "@MainActor"}


class Role(Enum):
    ORDINARY = ""
    CASE = "the case "
    REQUIREMENT = "the requirement, with no default, "
    REQUIREMENT_WITH_DEFAULT = "the requirement "


@dataclass(frozen=True)
class Parameter:
    label_and_type: str
    has_default: bool


@dataclass(frozen=True)
class Declaration:
    # Such as "PullPage.init". Argument labels are left out, since a successor may have more of them.
    path: str
    kind: str
    role: Role
    # The text before the name, such as "static func ", and the text after it, without internal parameter names.
    head: str
    tail: str

    @staticmethod
    def of(symbol: dict[str, Any], role: Role) -> "Declaration":
        *owners, full_name = symbol["pathComponents"]
        name = full_name.split("(")[0]
        fragments = [part["spelling"] for part in symbol["declarationFragments"] if part["kind"] != "internalParam"]
        position = next(index for index, fragment in enumerate(fragments) if fragment.strip("` ") == name)
        tail = "".join(fragments[position + 1 :])
        return Declaration(
            path=".".join([*owners, name]),
            kind=symbol["kind"]["identifier"].removeprefix("swift."),
            role=role,
            head="".join(fragments[:position]),
            tail=re.sub(r"(?<=\w) :", ":", tail).replace("_:", ":"),
        )

    @property
    def owner(self) -> str:
        return self.path.rpartition(".")[0]

    @property
    def description(self) -> str:
        return f"{self.role.value}'{self.head}{self.path.rpartition('.')[2]}{self.tail}'"

    def succeeds(self, old: "Declaration") -> bool:
        if self.kind != old.kind:
            return False
        if old.role in (Role.REQUIREMENT, Role.REQUIREMENT_WITH_DEFAULT):
            # An app's own type implements a requirement, so not even a change that callers would bear is allowed.
            keeps_role = self.role in (old.role, Role.REQUIREMENT_WITH_DEFAULT)
            return keeps_role and (self.head, self.tail) == (old.head, old.tail)
        if not DEMANDS.intersection(self.head.split()) <= set(old.head.split()):
            return False
        if self.kind in CALLABLE_KINDS:
            return self.takes_the_calls_of(old)
        if self.kind.endswith("property"):
            return self.keeps_the_access_of(old) and ACCESSORS.sub("", self.tail) == ACCESSORS.sub("", old.tail)
        return self.tail == old.tail

    def takes_the_calls_of(self, old: "Declaration") -> bool:
        new_call = Signature.parse(ACCESSORS.sub("", self.tail))
        old_call = Signature.parse(ACCESSORS.sub("", old.tail))
        return (
            self.keeps_the_access_of(old)
            and new_call.generics == old_call.generics
            and new_call.effects <= old_call.effects
            and new_call.result == old_call.result
            and takes_the_arguments(new_call.parameters, old_call.parameters)
        )

    def keeps_the_access_of(self, old: "Declaration") -> bool:
        keeps_setter = "set" in self.accessors() or "set" not in old.accessors()
        return keeps_setter and self.accessors() & DEMANDS <= old.accessors()

    def accessors(self) -> set[str]:
        """The words between a property's braces. A stored one is printed without braces."""
        if match := ACCESSORS.search(self.tail):
            return set(match[1].split())
        return {"get", "set"} if "var" in self.head.split() else {"get"}


@dataclass(frozen=True)
class Signature:
    generics: str
    parameters: list[Parameter]
    effects: set[str]
    # The return type and any `where` clause.
    result: str

    @staticmethod
    def parse(text: str) -> "Signature":
        # Neither the brackets in a default's text nor the tip of an arrow may count as a bracket.
        text = STRING_LITERAL.sub('""', text).replace("->", "→")
        generics, _, rest = text.partition("(")
        parameters, rest = split_parameters(rest)
        words = rest.split()
        effects = set()
        while words and words[0] in DEMANDS:
            effects.add(words.pop(0))
        return Signature(generics.strip(), parameters, effects, " ".join(words))


def split_parameters(text: str) -> tuple[list[Parameter], str]:
    """Reads up to the parenthesis that closes a parameter list, and also returns what follows it."""
    parameters = []
    depth = 0
    start = 0
    for index, letter in enumerate(text):
        label_and_type, equals, _ = text[start:index].partition(" = ")
        # In a default value, an angle bracket is more likely an operator, as in `1 << 20`.
        opening, closing = ("([{", ")]}") if equals else ("([{<", ")]}>")
        if depth == 0 and letter in ",)":
            if label_and_type.strip():
                parameters.append(Parameter(label_and_type.strip(), has_default=bool(equals)))
            if letter == ")":
                return parameters, text[index + 1 :]
            start = index + 1
        elif letter in opening:
            depth += 1
        elif letter in closing:
            depth -= 1
    raise ValueError(f"This parameter list does not end: ({text}")


def takes_the_arguments(new: list[Parameter], old: list[Parameter]) -> bool:
    """Whether the old parameters are all there, in order and with their defaults, and every other has a default."""
    unmatched = list(old)
    for parameter in new:
        if unmatched and parameter.label_and_type == unmatched[0].label_and_type:
            if unmatched.pop(0).has_default and not parameter.has_default:
                return False
        elif not parameter.has_default:
            return False
    return not unmatched
