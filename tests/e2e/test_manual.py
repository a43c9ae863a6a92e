"""The manual's links lead somewhere, and the README leads to every page."""
import re

from support import manual, paths

PAGES = sorted((paths.ROOT / "docs").glob("*.md"))
README = paths.ROOT / "README.md"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_leads_somewhere():
    assert [(page.name, link) for page in (README, *PAGES) for link in links(page)
            if not leads_somewhere(page, link)] == []


def test_the_readme_links_every_page():
    assert {f"docs/{page.name}" for page in PAGES} - set(links(README)) == set()


def test_every_command_of_the_start_and_task_pages_has_a_place_to_run():
    kinds = {(language, place) for page in manual.PAGES for language, place, _ in manual.blocks(page)}
    assert kinds - {("yaml", "")} == {("console", place) for place in manual.PLACES}


def test_quoted_output_must_be_there_in_its_order():
    step = manual.Step("", ["IPC 0.7 ... v2", "...", "done"])
    outputs = ["IPC  0.72 on v2\nmore\ndone", "IPC 0.9 on v2\ndone", "done\nIPC 0.7 on v2",
               "IPC 0.7 on v3\ndone"]
    assert [step.is_shown_by(output) for output in outputs] == [True, False, False, False]
