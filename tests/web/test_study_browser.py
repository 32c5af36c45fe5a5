import json
import shutil
from urllib.parse import urlsplit

import pytest

from tests.study.helpers import edit, word_items
from tunekin.study.analysis import analyse_study
from tunekin.study.folder import init_study, open_study
from tunekin.study.gold_msi import ITEMS, SCALES
from tunekin.study.procedure import excerpt_order

expect = pytest.importorskip("playwright.sync_api").expect


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go_on(page, button="Continue"):
    step = page.locator("main").get_attribute("data-step")
    press(page, button)
    page.locator(f'main:not([data-step="{step}"])').wait_for()


def consent(page, url):
    page.goto(url)
    page.get_by_label("I have read this").check()
    go_on(page, "Begin")


def pass_the_sound_check(page):
    tones = len(json.loads(page.locator("[data-play]").get_attribute("data-play"))[1])
    page.get_by_label(str(tones), exact=True).check()
    press(page, "Continue")
    page.get_by_text("Please play the tones first").wait_for()
    press(page, "Play the tones")
    page.get_by_label(str(tones - 1), exact=True).check()
    press(page, "Continue")
    page.get_by_text("That was not the number").wait_for()
    page.get_by_label(str(tones), exact=True).check()
    go_on(page)


def test_a_participant_goes_from_consent_to_thanks_with_a_reload(tmp_path, start_server, page):
    study = init_study(tmp_path, excerpts=4)
    word_items(tmp_path, SCALES["short_form"])
    edit(tmp_path / "study.toml", 'familiarity = ""', 'familiarity = "How often?"')
    consent(page, start_server("study", "serve", tmp_path).url)

    page.get_by_label("How old are you").fill("1994")
    press(page, "Continue")
    expect(page.locator("input:invalid[type=number]")).to_be_focused()
    page.get_by_label("How old are you").fill("31")
    for label in ("Woman", "Folk", "Jazz", "Rock", "Daily"):
        page.get_by_label(label, exact=True).check()
    expect(page.get_by_label("Blues")).to_be_disabled()
    page.get_by_label("Which instruments").fill("<b>žlica</b> & 笛")
    go_on(page)
    for item in SCALES["short_form"]:
        page.locator(f'[name="item-{item}"][value="6"]').check()
    go_on(page)
    pass_the_sound_check(page)

    order = excerpt_order(study, 1)
    for position, number in enumerate(order):
        excerpt = study.stimuli.excerpts[number]
        move = excerpt.answer - excerpt.pitches[-1]
        expect(page.get_by_role("button", name="Higher")).to_be_disabled()
        press(page, "Play the melody")
        if position == 4:
            page.reload()
            expect(page.locator("h1")).to_have_text("Melody 2 / 4")
            page.get_by_role("button", name="Play the melody").press("Enter")
            page.locator(f'[name=move][value="{move - 1}"]').click()
            press(page, "Higher")
            press(page, "Play it with my note")
            played = json.loads(page.locator(".playing").get_attribute("data-play"))[1]
            assert played == [*excerpt.pitches, excerpt.answer]
        else:
            page.locator(f'[name=move][value="{move}"]').click()
        page.get_by_label("Yes" if position == 6 else "No", exact=True).check()
        go_on(page)
    expect(page.locator("h1")).to_have_text("Thank you")

    tables = analyse_study(tmp_path, methods=()).tables
    (person,), trials = tables["participants"].rows, tables["trials"].rows
    assert (person["group"], person["short_form"], person["age"]) == ("musicians", 44, 31)
    assert (person["genres"], person["listens_to_demo"]) == ("Folk; Jazz; Rock", "daily")
    assert person["instruments"] == "<b>žlica</b> & 笛"
    assert [trial["excerpt"] for trial in trials] == order
    assert [trial["left_out"] for trial in trials] == ["practice"] * 3 + [None] * 3 + ["known"]
    assert all(trial["strict"] and trial["milliseconds"] > 0 for trial in trials)
    efforts = [(t["plays"], t["plays_with_note"], t["notes_tried"]) for t in trials]
    assert efforts == [(1, 0, 1)] * 4 + [(2, 1, 2)] + [(1, 0, 1)] * 2

    page.get_by_label("I want to withdraw").check()
    go_on(page, "Withdraw")
    expect(page.get_by_role("alert")).to_contain_text("erased")
    assert "participants" not in analyse_study(tmp_path, methods=()).tables


@pytest.fixture(scope="module")
def shared(tmp_path_factory, start_server):
    """A study that several tests take part in."""
    folder = init_study(tmp_path_factory.mktemp("shared"), excerpts=1).folder
    return folder, start_server("study", "serve", folder)


@pytest.fixture
def tab(browser):
    """A tab for which, unlike ``page``, a failed or refused request is no fault."""
    errors = []
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        context.on("weberror", lambda error: errors.append(str(error.error)))
        yield context.new_page()
    assert not errors


def code_on(page):
    return page.locator("code").text_content().replace("-", "")


def record_of(folder, code):
    with open_study(folder) as (_, store):
        return next((r for r in store.everything()[0] if r.participant == store.find(code)), None)


def enrolled(folder):
    with open_study(folder) as (_, store):
        records, withdrawn = store.everything()
    return len(records) + withdrawn


def open_the_footer(page):
    page.get_by_text("Pause or withdraw").click()


def withdraw(page):
    open_the_footer(page)
    page.get_by_label("I want to withdraw").check()
    press(page, "Withdraw")


def reach_the_ladder(page, url):
    consent(page, url)
    go_on(page)
    pass_the_sound_check(page)


def test_a_reload_or_another_device_finds_37_of_38_answers(tmp_path, start_server, page, tab):
    init_study(tmp_path, excerpts=1)
    word_items(tmp_path, ITEMS)
    url = start_server("study", "serve", tmp_path).url
    consent(page, url)
    page.get_by_label("Which instruments").fill('"oud" & <ney>')
    for genre in ("Folk", "Jazz", "Rock"):
        page.get_by_label(genre).check()
    page.reload()
    expect(page.get_by_label("Which instruments")).to_have_value('"oud" & <ney>')
    expect(page.get_by_label("Blues")).to_be_disabled()
    go_on(page)
    page.eval_on_selector_all('[value="6"]', "all => all.slice(0, 37).forEach(one => one.click())")
    page.reload()
    expect(page.locator('[value="6"]:checked')).to_have_count(37)
    page.wait_for_function("() => sessionStorage.study.includes('\"unsent\":{}')")

    tab.goto(url)
    tab.get_by_text("I have begun already").click()
    tab.get_by_label("Your code").fill(code_on(page))
    go_on(tab)
    expect(tab.locator('[value="6"]:checked')).to_have_count(37)
    (person,) = analyse_study(tmp_path, methods=()).tables["participants"].rows
    assert [person.get(f"item_{item}") for item in ITEMS] == [6] * 37 + [None]


def test_an_answer_corrected_while_the_server_is_down_is_stored_as_corrected(
    tmp_path, start_server, tab
):
    init_study(tmp_path, excerpts=1)
    url, process = start_server("study", "serve", tmp_path)
    consent(tab, url)
    process.kill()
    process.wait()
    tab.get_by_label("How old are you").fill("47")
    press(tab, "Continue")
    tab.get_by_text("The server cannot be reached").wait_for()
    tab.get_by_label("How old are you").fill("48")
    start_server("study", "serve", tmp_path, port=urlsplit(url).port)
    tab.get_by_role("heading", name="Sound check").wait_for()
    assert record_of(tmp_path, code_on(tab)).forms["background"] == {"age": 48}


def test_a_form_left_open_while_its_options_move_is_asked_again(tmp_path, start_server, tab):
    init_study(tmp_path, excerpts=1)
    url, process = start_server("study", "serve", tmp_path)
    consent(tab, url)
    process.terminate()
    process.wait()
    edit(tmp_path / "study.toml", '"Woman", "Man"', '"Man", "Woman"')
    start_server("study", "serve", tmp_path, port=urlsplit(url).port)
    tab.get_by_label("Man", exact=True).check()
    press(tab, "Continue")
    tab.get_by_text("This page has changed").wait_for()
    assert not record_of(tmp_path, code_on(tab)).forms
    tab.get_by_label("Man", exact=True).check()
    go_on(tab)
    assert record_of(tmp_path, code_on(tab)).forms["background"] == {"gender": "Man"}


def lose_the_reply(route):
    route.fetch()
    route.abort()


def test_an_answer_whose_reply_was_lost_can_still_be_corrected(shared, tab):
    folder, server = shared
    consent(tab, server.url)
    tab.route("**/answer", lose_the_reply)
    tab.get_by_label("How old are you").fill("47")
    press(tab, "Continue")
    tab.get_by_text("The server cannot be reached").wait_for()
    tab.get_by_label("How old are you").fill("48")
    tab.unroute_all(behavior="wait")
    go_on(tab)
    assert record_of(folder, code_on(tab)).forms["background"] == {"age": 48}


def test_withdraw_overtakes_an_answer_and_survives_a_lost_reply(shared, tab):
    folder, server = shared
    consent(tab, server.url)
    code = code_on(tab)
    tab.route("**/answer", lambda route: route.abort())
    tab.route("**/withdraw", lose_the_reply, times=1)
    press(tab, "Continue")
    tab.get_by_text("The server cannot be reached").wait_for()
    withdraw(tab)
    tab.get_by_text("You have withdrawn, and your answers are erased").wait_for()
    assert record_of(folder, code) is None


@pytest.mark.parametrize("action", ["answer", "withdraw"])
def test_a_tab_never_acts_for_someone_who_has_signed_in_since(shared, tab, action):
    folder, server = shared
    consent(tab, server.url)
    first, other = code_on(tab), tab.context.new_page()
    other.goto(server.url)
    open_the_footer(other)
    go_on(other, "Sign out of this computer")
    consent(other, server.url)
    second = code_on(other)
    if action == "withdraw":
        withdraw(tab)
        tab.get_by_text("You have withdrawn").wait_for()
        assert record_of(folder, first) is None
        other.reload()
        assert code_on(other) == second
    else:
        tab.get_by_label("How old are you").fill("47")
        go_on(tab)
        expect(tab.get_by_role("alert")).to_contain_text("was not stored")
        assert not record_of(folder, first).forms
        go_on(tab)  # With the code that the page offers.
        go_on(tab)
        assert record_of(folder, first).forms == {"background": {"age": 47}}
    assert record_of(folder, second).forms == {}


def test_a_lost_reply_to_begin_enrols_one_person(shared, tab):
    folder, server = shared
    before = enrolled(folder)
    tab.route("**/consent", lose_the_reply, times=1)
    consent(tab, server.url)
    assert enrolled(folder) == before + 1


def test_a_browser_that_refuses_cookies_is_told_so_and_enrols_nobody(shared, tmp_path, browser):
    folder, server = shared
    before = enrolled(folder)
    (tmp_path / "Default").mkdir()
    blocked = {"profile": {"default_content_setting_values": {"cookies": 2}}}
    (tmp_path / "Default" / "Preferences").write_text(json.dumps(blocked))
    with browser.browser_type.launch_persistent_context(
        tmp_path, executable_path=shutil.which("chromium") or shutil.which("chromium-browser")
    ) as context:
        page = context.pages[0]
        page.goto(server.url, timeout=120_000)
        page.get_by_label("I have read this").check()
        press(page, "Begin")
        page.get_by_text("This study needs a cookie").wait_for()
    assert enrolled(folder) == before


def test_a_request_that_hangs_says_so_and_is_tried_again(shared, tab):
    folder, server = shared
    tab.clock.install()
    consent(tab, server.url)
    tab.route("**/answer", lambda route: None, times=1)
    with tab.expect_request("**/answer"):
        press(tab, "Continue")
    tab.clock.fast_forward(2000)
    tab.get_by_text("Sending…").wait_for()
    tab.clock.fast_forward(8000)
    tab.get_by_role("heading", name="Sound check").wait_for()
    assert record_of(folder, code_on(tab)).forms == {"background": {}}


def test_an_optional_answer_can_be_taken_back(shared, page):
    folder, server = shared
    consent(page, server.url)
    for label in ("Woman", "Woman", "Doctorate"):
        page.get_by_text(label, exact=True).click()
    expect(page.get_by_label("Woman")).not_to_be_checked()
    for ticked in (False, True, False):
        page.get_by_label("Doctorate").press("Space")
        expect(page.get_by_label("Doctorate")).to_be_checked(checked=ticked)
    page.reload()
    go_on(page)
    assert record_of(folder, code_on(page)).forms == {"background": {}}


def test_the_ladder_by_keyboard(shared, page):
    folder, server = shared
    reach_the_ladder(page, server.url)
    page.get_by_role("button", name="Play the melody").focus()
    for _ in range(12):
        page.keyboard.down("Enter")  # Each but the first is a repeat.
    page.keyboard.up("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Last note heard")).to_be_focused()
    moves = [("ArrowUp", 1), ("ArrowRight", 2), ("ArrowDown", 1), ("ArrowLeft", 0)]
    for key, move in moves + [("ArrowDown", max(-step, -12)) for step in range(1, 14)]:
        page.keyboard.press(key)
        expect(page.locator("[name=move]:checked:focus")).to_have_value(str(move))
    page.get_by_label("No", exact=True).check()
    go_on(page)
    ((trial, _),) = record_of(folder, code_on(page)).trials
    assert (trial.pitch, trial.plays) == (62 - 12, 1)


@pytest.mark.parametrize("width", [320, 720])
def test_every_bar_of_the_ladder_is_large_enough_for_a_finger(shared, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    reach_the_ladder(page, shared[1].url)
    bars = page.eval_on_selector_all(
        "[name=move]", "all => all.map(b => b.getBoundingClientRect())"
    )
    assert min(min(bar["width"], bar["height"]) for bar in bars) >= 24
    assert bars[-1]["top"] < bars[0]["top"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_playing_asks_an_iphone_to_ignore_its_silent_switch(shared, page):
    page.add_init_script("navigator.audioSession = { type: 'auto' }")
    reach_the_ladder(page, shared[1].url)
    assert page.evaluate("navigator.audioSession.type") == "playback"


def test_an_answer_that_crosses_a_reload_is_still_there(tmp_path, start_server, page):
    init_study(tmp_path, excerpts=1)
    consent(page, start_server("study", "serve", tmp_path).url)
    # The server writes the reloaded page first, and then tells the old one that the answer is kept.
    page.evaluate("""() => {
        window.fetch = async () => {
            dispatchEvent(new Event("beforeunload"));
            setTimeout(() => (window.acknowledged = true));
            return { status: 204, text: async () => "" };
        };
    }""")
    page.get_by_label("Woman", exact=True).check()
    page.wait_for_function("() => window.acknowledged")
    page.reload()
    expect(page.get_by_label("Woman", exact=True)).to_be_checked()
