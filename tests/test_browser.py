"""Let Me Read for You in headless browsers at a phone's size. Screenshots go to output/browser."""

import io
import shutil

import numpy as np
import pytest
from helpers import ROOT, SAMPLES, serving, sign
from PIL import ExifTags, Image, ImageFilter
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from stand_in import serving_stand_in, wait_until, word

from iats_d2.app.uploads import MAX_BYTES

pytestmark = pytest.mark.browser

AXE = ROOT / ".tools/node_modules/axe-core/axe.min.js"
TOKEN = "a-token-for-the-tests"
PORTRAIT, LANDSCAPE = {"width": 390, "height": 844}, {"width": 844, "height": 390}
FLAGS = (
    "headless no-sandbox disable-gpu disable-quic no-first-run disable-background-networking "
    "disable-component-update disable-sync"
)
# `queue` holds the utterances since speech was last cancelled.
RECORD_SPEECH = """
    window.queue = [];
    speechSynthesis.speak = (utterance) => queue.push(utterance);
    speechSynthesis.cancel = () => (queue.length = 0);
"""
# Whether an element is whole on the screen, and nothing covers its corners.
IN_VIEW = """
    const { left, top, right, bottom } = arguments[0].getBoundingClientRect();
    return [[left + 9, top + 9], [right - 9, bottom - 9]].every(
        (point) => arguments[0].contains(document.elementFromPoint(...point)));
"""
# The numbers that break or stick out, and the buttons and words that lose letters.
SPOILT = """
    return [...document.querySelectorAll("button, .word")].filter((each) =>
        each.scrollWidth > each.clientWidth && each.matches("button")
        || each.getBoundingClientRect().right > innerWidth
        || each.getClientRects().length > 1 && /\\d/.test(each.textContent)
    ).map((each) => each.textContent);
"""
CHECK_NUMBERS = "Take the photo again to check the unsure numbers."


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS.split():
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def firefox():
    if not shutil.which("geckodriver"):
        pytest.skip("needs Firefox and geckodriver")
    options = webdriver.FirefoxOptions()
    options.enable_bidi = True
    options.add_argument("-headless")
    options.set_preference("dom.events.testing.asyncClipboard", True)
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


class Page:
    def __init__(self, driver, address, reader, photo):
        self.driver, self.address, self.reader, self.photo = driver, address, reader, photo
        self.run, self.is_chromium = driver.execute_script, driver.name == "chrome"

    def open(self, address=None, screen=PORTRAIT, text_size="100%"):
        self.width = screen["width"]
        if self.is_chromium:
            phone = screen | {"deviceScaleFactor": 1, "mobile": True}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        else:
            context = self.driver.current_window_handle
            self.driver.browsing_context.set_viewport(context=context, viewport=screen)
        self.driver.get(address or self.address)
        self.run(RECORD_SPEECH)
        self.run("document.documentElement.style.fontSize = arguments[0]", text_size)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return [element.text for element in self.all(selector)]

    def press(self, selector):
        self.run("arguments[0].scrollIntoView({block: 'center'})", self.one(selector))
        ActionChains(self.driver, duration=0).click(self.one(selector)).perform()

    def in_view(self, selector):
        return self.run(IN_VIEW, self.one(selector))

    def spoken(self, field="text"):
        return self.run("return queue.map((utterance) => utterance[arguments[0]])", field)

    def voice(self, index, event):
        self.run("queue[arguments[0]].dispatchEvent(new Event(arguments[1]))", index, event)

    def choose(self, photo=None):
        self.one("#camera").send_keys(str(photo or self.photo))

    def answer(self):
        status = self.one("#status")
        wait_until(lambda: not status.text.startswith(("Welcome", "Reading", "Still")))
        return status.text

    def read(self, words=(), photo=None):
        self.reader.words = list(words)
        self.run("document.getElementById('status').textContent = 'Welcome'")
        self.choose(photo)
        return self.answer()

    def audit(self, name):
        self.run(AXE.read_text())
        (folder := ROOT / "output/browser").mkdir(parents=True, exist_ok=True)
        for scheme in ("light", "dark") if self.is_chromium else ("light",):
            if self.is_chromium:
                features = [{"name": "prefers-color-scheme", "value": scheme}]
                self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            self.driver.save_screenshot(folder / f"{name}-{self.driver.name}-{scheme}.png")
            check = "axe.run().then((result) => arguments[0](result.violations))"
            assert self.driver.execute_async_script(check) == []
        assert self.run("return document.documentElement.scrollWidth") <= self.width
        assert self.run(SPOILT) == []

    def copy(self):
        self.press("#copy")
        if self.is_chromium:
            self.driver.set_permissions("clipboard-read", "granted")
        return self.driver.execute_async_script("navigator.clipboard.readText().then(arguments[0])")


@pytest.fixture(scope="module", params=[chromium, firefox])
def driver(request):
    with request.param() as driver:
        yield driver


@pytest.fixture
def page(driver, tmp_path):
    Image.fromarray(sign("FRESH BREAD\nDAILY", (480, 320))).save(photo := tmp_path / "sign.jpg")
    with serving_stand_in(TOKEN) as (reader, port, _):
        page = Page(driver, f"http://127.0.0.1:{port}/?token={TOKEN}", reader, photo)
        page.open()
        yield page
        page.run("localStorage.clear()")


def test_the_real_model_s_words_are_outlined_shown_spoken_repeated_and_copied(page):
    lines = ["FRESH BREAD", "DAILY"]
    with serving("iats", "--token", TOKEN) as address:
        page.open(address)
        page.audit("welcome")
        page.choose()
        assert page.answer().startswith("I found 3 words")
    assert page.texts("#lines .word") == ["FRESH", "BREAD", "DAILY"]
    assert len(page.all("#outlines polygon")) == 3
    assert page.spoken()[1:] == lines
    page.audit("result")
    assert page.copy().splitlines() == lines
    assert page.spoken() == ["Copied."]
    page.press("#repeat")
    assert page.spoken()[1:] == lines
    loaded = page.run("return performance.getEntriesByType('resource').map((r) => r.name)")
    assert loaded and all(name.startswith(address.partition("?")[0]) for name in loaded)


def test_unsure_words_are_marked_and_unsure_numbers_are_spoken_as_unsure(page):
    words = [word("Tea"), word("2.50", left=260), word("Coffe", 1, False)]
    page.read([*words, word("3.10", 1, False, 260), word("\ufffd12.50", 2, False)])
    coffee = "Coffe (unsure number: 3.10)"
    lines = ["Tea 2.50", coffee, "(unsure number: unknown sign 12.50)"]
    assert page.spoken() == ["I found 5 words, and am unsure of 3.", CHECK_NUMBERS, *lines]
    assert page.texts(".word") == ["Tea", "2.50", "Coffe", "3.10", "?12.50"]
    borders = [each.value_of_css_property("border-top-style") for each in page.all(".word")]
    assert borders == ["none"] * 2 + ["dashed"] * 3
    dashes = [each.value_of_css_property("stroke-dasharray") for each in page.all("polygon")]
    assert [each != "none" for each in dashes] == [False] * 2 + [True] * 3
    name = page.all("#lines button")[1].accessible_name
    assert name.split() == ["unsure:", "Coffe", "unsure:", "3.10"]
    page.voice(3, "start")
    page.audit("unsure")
    page.press("#lines button:nth-child(2)")
    assert page.spoken() == [coffee, CHECK_NUMBERS]
    assert page.copy().splitlines() == ["Tea 2.50", "Coffe 3.10 (?)", "?12.50 (?)"]


def test_blocks_are_shown_spoken_and_copied_apart(page):
    page.read([word("NO"), word("PARKING", 1), word("30", 2, block=1)])
    assert page.spoken()[1:] == ["NO", "PARKING", "Next part.", "30"]
    first, second = page.all("#lines [role=group]")
    assert (first.accessible_name, second.accessible_name) == ("Part 1 of 2", "Part 2 of 2")
    assert (first.text, second.text) == ("NO\nPARKING", "30")
    assert second.rect["y"] > first.rect["y"] + first.rect["height"] + 20
    page.audit("blocks")
    page.press(".block:last-child button")
    assert page.spoken() == ["30"]
    assert page.copy().splitlines() == ["NO", "PARKING", "", "30"]


def test_codes_are_spelt_out_and_amounts_are_not(page):
    codes = {
        "SW1A": "S, W, 1, A,",
        "AB-123": "A, B, dash, 1, 2, 3,",
        "90210.": "9, 0, 2, 1, 0,",
        "(020)": "0, 2, 0,",
        "555-0142": "5, 5, 5, dash, 0, 1, 4, 2,",
        "X12G": "X, 1, 2, G,",
    }
    plain = "EXIT 250 9,818.49 -18 50000 $4.99 RM12.50 2.5mg 2x500mg 10mg/5ml 21st 9:30am-5pm"
    texts = [*codes, *plain.split(), "2024-03-12", "12/03/2024", "1914-1918", "24-hour"]
    page.read(word(text) | {"line": line} for line, text in enumerate(texts))
    assert page.spoken()[1:] == [codes.get(text, text) for text in texts]


def test_it_says_how_to_take_a_better_photo(page, tmp_path):
    photo = Image.open(page.photo)
    photo.point(lambda value: value // 10).save(dark := tmp_path / "dark.png")
    photo.filter(ImageFilter.GaussianBlur(5)).save(blurred := tmp_path / "blurred.png")
    for words, path, advice in (
        ([], None, "Try moving closer."),
        ([], dark, "The photo is too dark. Add light, or use the flash."),
        ([], blurred, "The photo is blurred. Hold still, a little further away."),
        ([word("EXI", left=360)], None, "Text runs off the right edge. Aim further right."),
        (
            [word("X", left=0), word("I", left=360)],
            None,
            "Text runs off the edges. Move further away.",
        ),
    ):
        assert page.read(words, path).splitlines()[1:] == [advice] == page.spoken()[1:2]


def test_the_line_being_spoken_is_highlighted_and_a_tapped_line_is_spoken(page):
    def highlighted():
        return [
            [each.get_attribute("class") == "speaking" for each in page.all(selector)]
            for selector in ("#lines button", "#outlines g")
        ]

    page.read([word("ONE"), word("TWO", 1)])
    page.voice(1, "start")
    assert highlighted() == [[True, False]] * 2
    page.run("window.cancelled = queue[1]")
    page.press("#lines button:last-child")
    assert page.spoken() == ["TWO"]
    page.voice(0, "start")
    page.run("cancelled.dispatchEvent(new Event('error'))")
    assert highlighted() == [[False, True]] * 2
    page.voice(0, "end")
    assert highlighted() == [[False, False]] * 2
    page.press("polygon")
    assert page.spoken() == ["ONE"]


def test_speech_is_english_at_a_rate_that_is_remembered(page):
    page.read([word("EXIT")])
    assert (page.spoken("lang"), page.spoken("rate")) == (["en", "en"], [1, 1])
    page.press("#faster")
    assert (page.spoken(), page.spoken("rate")) == (["Speech speed: 125%"], [1.25])
    page.open()
    page.read([word("EXIT")])
    assert page.spoken("rate") == [1.25, 1.25] and page.one("#rate").text == "125%"
    for _ in range(5):
        page.press("#slower")
    assert page.spoken("rate") == [0.5]


@pytest.mark.parametrize(
    ("screen", "text_size"),
    [(PORTRAIT, "200%"), (LANDSCAPE, "200%"), ({"width": 195, "height": 422}, "100%")],
    ids=["portrait", "landscape", "zoomed"],
)
def test_at_200_percent_messages_and_stop_are_in_view_and_numbers_are_whole(
    page, screen, text_size
):
    name = f"large-{screen['width']}"
    page.open(screen=screen, text_size=text_size)
    page.audit(f"{name}-welcome")
    page.run("scrollTo(0, 9999)")
    assert page.read().startswith("I found no text") and page.in_view("#status")
    page.audit(f"{name}-no-text")

    texts = ["9,818.49", "020-7946-0958", "Pharmaceuticals", *["more"] * 20]
    page.read(word(text, sure=line != 1) | {"line": line} for line, text in enumerate(texts))
    assert page.in_view("#status p")
    page.voice(4, "start")
    page.audit(f"{name}-numbers")
    page.voice(15, "start")
    assert page.in_view("#lines .speaking") and page.in_view("#stop")
    page.one("#stop").click()
    assert page.spoken() == [] and not page.all(".speaking")
    page.one("#repeat").click()
    assert len(page.spoken()) == 2 + len(texts)
    ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
    assert page.spoken() == []


def test_an_address_without_the_token_says_what_to_do(page):
    page.open(page.address.partition("?")[0])
    assert float(page.one("p").value_of_css_property("font-size").removesuffix("px")) > 20
    page.press("#repeat")
    assert page.spoken() == page.texts("h1, p") and "Scan the code" in page.spoken()[1]
    page.audit("refused")


def test_a_second_photo_cancels_the_first(page):
    page.run("""
        const send = fetch;
        window.signals = [];
        window.fetch = (url, options) => (signals.push(options.signal), send(url, options));
    """)
    page.reader.free.clear()
    for count, text in enumerate(("FIRST", "SECOND"), 1):
        page.reader.words = [word(text)]
        page.choose()
        wait_until(lambda count=count: len(page.reader.widths) == count)
    assert page.run("return signals.map((signal) => signal.aborted)") == [True, False]
    assert page.spoken() == ["Reading."]
    page.reader.free.set()
    page.answer()
    assert page.spoken() == ["I found 1 word.", "SECOND"]


def test_a_hung_server_is_no_silence_and_needs_no_abort_signal_timeout(page):
    page.run("""
        delete AbortSignal.timeout;
        const wait = setTimeout;
        window.setInterval = (callback) => void (window.remind = callback);
        window.setTimeout = (callback, delay) =>
            delay > 60_000 ? void (window.giveUp = callback) : wait(callback, delay);
    """)
    page.reader.free.clear()
    page.reader.words = [word("EXIT")]
    page.choose()
    wait_until(lambda: page.reader.widths)
    page.run("remind()")
    assert page.spoken() == ["Still reading."]
    page.run("giveUp()")
    assert [page.answer()] == page.spoken() == ["The computer that reads did not answer."]
    page.audit("no-answer")
    page.reader.free.set()
    ActionChains(page.driver).send_keys(Keys.ENTER).perform()
    wait_until(lambda: page.spoken() == ["I found 1 word.", "EXIT"])


@pytest.mark.parametrize("name", ["turned.webp", "photo.heic", "photo.tiff", "clear.png"])
def test_the_picture_is_shown_under_its_outlines(page, tmp_path, name):
    paper = (0, 0, 0, 0) if name == "clear.png" else "white"
    photo, exif = Image.new("RGBA", (480, 320), paper), Image.Exif()
    photo.paste("black", (100, 40, 220, 80))
    if name == "turned.webp":
        photo, exif[ExifTags.Base.Orientation] = photo.transpose(Image.Transpose.ROTATE_90), 6
    photo.save(tmp_path / name, exif=exif)
    page.run("document.body.style.background = 'black'")
    page.read([word("INK")], tmp_path / name)
    wait_until(lambda: page.run("return document.getElementById('photo').naturalWidth"))
    screen = np.array(Image.open(io.BytesIO(page.driver.get_screenshot_as_png())).convert("L"))
    box = page.run("return document.querySelector('polygon').getBoundingClientRect().toJSON()")
    left, top, right, bottom = (round(box[side]) for side in ("left", "top", "right", "bottom"))
    assert screen[top + 8 : bottom - 8, left + 8 : right - 8].max() < 40
    assert screen[bottom + 8 : bottom + 30, left:right].min() > 100


def test_a_failure_names_its_true_cause(page, tmp_path):
    with (huge := tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    for path, cause in ((SAMPLES, "not a photo"), (huge, "too large")):
        assert cause in page.read(photo=path) and cause in page.spoken()[0]
        assert not page.one("#retry").is_displayed()

    with serving_stand_in() as (_, port, _):
        page.open(f"http://127.0.0.1:{port}/")
    assert "cannot reach" in page.read()
    page.photo.unlink()
    page.press("#retry")
    assert "deleted" in page.answer()


def test_markup_on_a_sign_stays_text(page):
    markup = "<script>alert()</script><img src=x>"
    page.read([word(markup)])
    assert page.one("#lines").text == markup
    assert not page.all("#lines script, #lines img")
