"""audit.html in a browser: its lists, its history, its keyboard and what it lets a user take."""

import shlex

import pandas as pd
import pytest

import gpufeat
from gpufeat.auditing.page import SAVED_DECISIONS
from gpufeat.io.tables import write_table
from tests.auditing.test_findings import archive
from tests.browser import download, system_browser
from tests.cli.test_tools import run
from tests.cohort.test_lasting_splits import printed
from tests.container_files import jpegs, pack
from tests.image_files import fill

AWKWARD = ["=1+1", "-2", "@a;b,c", 'say "x"', "<img src=x onerror=alert(1)>", "é 007", "+\tq"]


@pytest.fixture(scope="module")
def browser():
    with system_browser() as opened:
        yield opened


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1100, "height": 600}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def expect(locator):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect(locator)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """150 images in train/ and test/. The first ten, with awkward names, are in both."""
    folder = tmp_path_factory.mktemp("it's a study")
    table, labels = archive(140, qc_hair=[n * 37 % 140 / 140 for n in range(140)])
    table.loc[: len(AWKWARD) - 1, "id"] = labels.loc[: len(AWKWARD) - 1, "image_id"] = AWKWARD
    table = table.iloc[[*range(140), *range(10)]].reset_index(drop=True)
    parts = ["train"] * 100 + ["test"] * 50
    table["path"] = [
        f"/data/{part}/{name}.jpg" for part, name in zip(parts, table["id"], strict=True)
    ]
    labels = labels.assign(lesion_id=[f"HAM_{n // 2 if n < 4 else n:07}" for n in range(140)])
    labels.loc[:3, "dx"] = "nv"
    labels.loc[[20, 21], ["lesion_id", "dx"]] = [["HAM_0000020", "mel"], ["HAM_0000020", "nv"]]
    write_table(table, folder / "t.parquet")
    labels.rename(columns={"dx": "my dx"}).to_csv(folder / "labels.csv", index=False)
    options = ["--labels", folder / "labels.csv", "--label-column", "my dx", "--where", "width > 9"]
    run("audit", folder / "t.parquet", *options, "--pictures", 0, "-o", folder / "audit")
    return folder, table, (folder / "audit" / "audit.html").as_uri()


def saved_list(page, to):
    """Only the list that is shown."""
    page.check("#drop-all input")
    saved(page, to)
    page.uncheck("#drop-all input")
    return to


def saved(page, to):
    return download(page, "#save", SAVED_DECISIONS, to)


def dropped(table, file):
    rows = gpufeat.split(table, decisions=file)
    return rows.index[rows["dropped"].str.startswith("dropped by decision")].tolist()


@pytest.mark.parametrize("close", ["Back", "Escape", "Close"])
def test_closing_the_details_keeps_the_search_the_order_and_the_place(page, study, close):
    _, table, address = study
    page.goto(address)
    page.get_by_role("link", name="Gallery").click()
    page.select_option("[name=sort]", "qc_hair")
    page.fill("[name=text]", "img000")
    wanted = table[table["id"].str.contains("img000")].sort_values("qc_hair", ascending=False)
    names, tiles = wanted["id"].tolist()[:60], page.locator(".tile")
    expect(page.locator(".tile b")).to_have_text(names)
    tiles.nth(41).click()
    expect(page.locator("dialog h3")).to_have_text(names[41])
    top = page.evaluate("scrollY")
    page.keyboard.press("ArrowRight")
    expect(page.locator("dialog h3")).to_have_text(names[42])
    {
        "Back": lambda: page.evaluate("history.back()"),
        "Escape": lambda: page.keyboard.press("Escape"),
        "Close": lambda: page.click("#close"),
    }[close]()
    expect(tiles.nth(42)).to_be_focused()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator(".tile b")).to_have_text(names)
    assert page.evaluate("scrollY") == top > 600
    assert page.input_value("[name=text]") == "img000"
    page.evaluate("history.back()")  # the details have left nothing in the history
    expect(page.locator("[name=sort]")).to_have_value("")
    expect(page.locator("[name=text]")).to_have_value("")


def test_the_keyboard_keeps_its_focus_and_back_returns_to_the_place(page, study):
    page.goto(f"{study[2]}#gallery")
    page.focus("#Next")
    for number in (2, 3):
        page.keyboard.press("Enter")
        expect(page.locator(".pager").first).to_contain_text(f"Page {number} of 3")
        expect(page.locator("#Next")).to_be_focused()
    page.locator(".tile").nth(27).focus()
    page.keyboard.press("Enter")
    page.focus("#next-image")
    top = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.locator("dialog h3")).to_have_text("img00008")
    expect(page.locator("#next-image")).to_be_focused()
    page.get_by_role("link", name="See all 2 images").click()
    expect(page.locator("#total")).to_have_text("2 images")
    page.evaluate("history.back()")
    expect(page.locator("dialog h3")).to_have_text("img00008")
    page.keyboard.press("Escape")
    expect(page.locator(".tile").nth(28)).to_be_focused()
    assert page.evaluate("scrollY") == top > 0


def test_a_saved_list_drops_those_files_and_not_their_copies(page, study, tmp_path):
    _, table, address = study
    page.goto(address)
    expect(page.locator("body")).to_contain_text("Of 50 test images, 10 repeat a training")
    page.get_by_role("link", name="10 test images of a training lesion").click()
    expect(page.locator("#total")).to_have_text("8 lesions")
    expect(page.locator(".lesion").last.locator(".tag.part")).to_have_text(["train", "test"])
    assert dropped(table, saved_list(page, tmp_path / "a.csv")) == list(range(140, 150))
    page.get_by_role("link", name="Repeated lesions").first.click()
    expect(page.locator(".lesion").first).to_contain_text("linked by an id with conflicting labels")
    expect(page.locator(".lesion").first).to_contain_text("not melanoma")
    page.select_option("[name=split]", "test")
    page.fill("[name=text]", "a;b")
    expect(page.locator("#total")).to_have_text("1 lesion")
    assert dropped(table, saved_list(page, tmp_path / "b.csv")) == [142]
    page.evaluate("location.hash = 'gallery?split=train'")  # more than a page
    expect(page.locator("#total")).to_have_text("100 images")
    assert dropped(table, saved_list(page, tmp_path / "c.csv")) == list(range(100))


def test_a_list_of_images_without_files_holds_no_formula(page, tmp_path):
    table, _ = archive(30, qc_doubt=[0.5] * len(AWKWARD) + [0] * (30 - len(AWKWARD)))
    table.loc[: len(AWKWARD) - 1, "id"], table["path"] = AWKWARD, None
    gpufeat.audit(table, output=tmp_path, pictures=0)
    page.goto(f"{(tmp_path / 'audit.html').as_uri()}#gallery?flag=doubtful_outline")
    file = saved_list(page, tmp_path / "a.csv")
    assert pd.read_csv(file)["image"].tolist()[:3] == ["'=1+1", "'-2", "'@a;b,c"]
    assert dropped(table, file) == list(range(len(AWKWARD)))


def test_the_next_steps_run_as_they_are_shown(page, study, tmp_path, monkeypatch):
    page.goto(study[2])
    commands = [shlex.split(text) for text in page.locator("pre").all_inner_texts()]
    page.evaluate("location.hash = 'gallery?text=img0013'")
    expect(page.locator("#total")).to_have_text("10 images")
    saved_list(page, tmp_path / SAVED_DECISIONS)
    monkeypatch.chdir(tmp_path)
    assert [words[1] for words in commands] == ["split", "split", "evaluate", "evaluate"]
    assert all({"my dx", "width > 9"} <= set(words) for words in commands)
    for _, *words in commands:
        quick = ["--classifier", "logistic"] if words[0] == "evaluate" else []
        said = run(*words, *quick)
    assert "10 images (test images that share a group" in said
    reasons = pd.read_csv("clean-splits.csv")["dropped"].value_counts()
    assert reasons["dropped by decision"] == 10 and reasons["flagged conflicting_labels"] == 2


def test_pictures_are_drawn_and_a_file_link_that_cannot_open_says_so(page, tmp_path):
    there, gone = fill(tmp_path / "my #1 images", 2)
    pack(tmp_path / "my #1 images" / "z.tar", jpegs(1))
    gpufeat.audit(gpufeat.extract(there.parent, features="shape"), output=tmp_path)
    gone.unlink()
    page.goto(f"{(tmp_path / 'audit.html').as_uri()}#gallery")
    expect(page.locator(".tile image[href^='data:image/jpeg']")).to_have_count(3)
    page.locator(".tile").first.click()
    expect(page.locator("dialog a[target]")).to_have_attribute("href", there.as_uri())
    for cause in ("have moved", "inside a container"):
        page.click("#next-image")
        expect(page.locator("#file-note")).to_contain_text(cause)
        expect(page.locator("dialog a[target]")).to_have_count(0)


def test_decisions_go_from_the_page_to_the_next_split(page, tmp_path):
    table, labels = printed(40, {2: 0, 3: 1, 5: 1, 7: 1, 38: 8})
    labels["lesion_id"] = [f"HAM_{n:07}" for n in range(40)]
    old = gpufeat.split(table[:30], labels)
    gpufeat.audit(table, labels, keep=old, output=tmp_path, pictures=0)
    page.goto((tmp_path / "audit.html").as_uri())
    page.get_by_role("link", name="10 new images").click()
    expect(page.locator(".tile b")).to_have_text(list(table["id"][30:]))
    page.get_by_label("Drop: img00031").check()
    page.get_by_label("The class of img00033").select_option("mel")
    page.get_by_role("link", name="Repeated lesions").click()
    page.get_by_label("Another lesion: img00005").check()
    page.get_by_label("Another lesion: img00007").check()
    page.fill("[name=text]", "ham_0000038")
    expect(page.locator("#total")).to_have_text("1 lesion")
    page.get_by_label("These are different lesions").check()
    page.reload()
    expect(page.get_by_label("These are different lesions")).to_be_checked()

    file = saved(page, tmp_path / SAVED_DECISIONS)
    new = gpufeat.split(table, labels, keep=old, decisions=file)
    assert list(new["split"][:30]) == list(old["split"])
    assert (new["split"][31], new["label"][33]) == ("", 1) and new["group"][38] != new["group"][8]
    groups = gpufeat.split(table, labels, decisions=file)["group"]
    assert groups[1] == groups[3] != groups[5] == groups[7]

    # The next audit shows them, with one that was typed into the file, and saves them all again.
    file.write_text(file.read_text("utf-8") + "same,img00010,img00012\n", "utf-8")
    gpufeat.audit(table, labels, decisions=file, output=tmp_path / "next", pictures=0)
    page.goto(f"{(tmp_path / 'next' / 'audit.html').as_uri()}#gallery")
    expect(page.get_by_label("The class of img00033")).to_have_value("mel")
    page.get_by_role("link", name="Decisions (8)").click()
    page.get_by_label("Holds: drop").uncheck()
    page.reload()
    before, after = pd.read_csv(file), pd.read_csv(saved(page, tmp_path / "again.csv"))
    assert after.values.tolist() == before[before["decision"] != "drop"].values.tolist()


@pytest.mark.parametrize("width", [1100, 420])
def test_the_top_bar_never_hides_the_focus(page, study, width):
    page.set_viewport_size({"width": width, "height": 500})
    page.goto(f"{study[2]}#gallery")
    page.locator(".tile").nth(12).focus()
    bar = "document.querySelector('nav').getBoundingClientRect().bottom"
    while page.evaluate("!document.activeElement.closest('nav')"):
        assert page.evaluate(f"document.activeElement.getBoundingClientRect().top >= {bar}")
        page.keyboard.press("Shift+Tab")


def test_names_that_hold_their_class_are_not_called_the_same(page, tmp_path):
    table, labels = archive()
    table["id"] = labels["image_id"] = labels["dx"] + "_" + table.index.astype(str)
    gpufeat.audit(table, labels, output=tmp_path, pictures=0)
    page.goto((tmp_path / "audit.html").as_uri())
    expect(page.get_by_role("row", name="File name pattern not measured")).to_be_visible()
    expect(page.get_by_role("row", name="mel_#").locator("td")).to_have_text(["mel_#", "0", "20"])
