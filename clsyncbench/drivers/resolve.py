"""From specs as typed to particular drivers: a range becomes its releases, and a revision its commit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from clsyncbench.drivers.download import releases_in, what_must_be_downloaded
from clsyncbench.drivers.git import opener
from clsyncbench.drivers.spec import Spec, distinct, parse_spec
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records.schema import Commit


class Resolver:
    """`build` is the command for git: specs."""

    def __init__(self, say: Callable[[str], None], build: str = "") -> None:
        self.say, self.build, self.repository = say, build, opener(say)
        self._releases: dict[tuple[str, str], list[Spec]] = {}

    def _expanded(self, spec: Spec) -> list[Spec]:
        if (key := (spec.package, spec.releases)) not in self._releases:
            self._releases[key] = found = releases_in(spec, spec.releases)
            self.say(f"{spec.name} is {', '.join(one.version for one in found)}. {what_must_be_downloaded(found)}")
        return [spec.release(one.version) for one in self._releases[key]]

    def _with_commit(self, spec: Spec) -> Spec:
        if not (source := spec.source) or source.commit:
            return spec
        return replace(spec, source=replace(source, commit=self.repository(source.repository).commit(source.revision)))

    def sides(self, texts: Iterable[str | Spec]) -> list[Spec]:
        """In their order, and with any repeats. All are read before anything is fetched."""
        specs = [parse_spec(text, self.build) for text in texts]
        return [one for spec in specs for one in (self._expanded(spec) if spec.releases else [self._with_commit(spec)])]

    def drivers(self, texts: Iterable[str | Spec]) -> list[Spec]:
        return distinct(self.sides(texts))

    def one(self, text: str | Spec, role: str) -> Spec:
        if (spec := parse_spec(text, self.build)).releases:
            raise SetupError(f"{role} is one driver, and {spec.name!r} is a range")
        return self._with_commit(spec)

    def reference(self, text: str | Spec) -> Spec:
        """A commit is named by its hash, so that any spelling of it is the same reference."""
        spec = self.one(text, "the reference")
        return spec.at_commit(spec.source.commit) if spec.source and not spec.is_named else spec

    def for_history(self, specs: Sequence[Spec]) -> list[Spec]:
        """A commit that is measured on its own joins the history of its branch."""
        sources = {spec.source and (spec.source.repository, spec.source.revision) for spec in specs}
        if len(sources) != 1 or not (source := specs[0].source):
            return list(specs)
        repository = self.repository(source.repository)
        if repository.is_branch(source.revision) or not (branch := repository.branch_of(source.commit)):
            return list(specs)
        name = replace(source, revision=branch).name
        return [spec if spec.is_named or spec.stored_name else replace(spec, name=name) for spec in specs]

    def places(self, specs: Iterable[Spec]) -> dict[str, Commit]:
        """By alias, for those that are built from git."""
        sources = {spec.alias: spec.source for spec in specs if spec.source}
        return {alias: self.repository(one.repository).place(one.commit) for alias, one in sources.items()}
