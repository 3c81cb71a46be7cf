"""Let Me Read for You in headless Chromium at a phone's size. Screenshots go to output/browser."""

import shutil

import pytest
from helpers import ROOT, SAMPLES, serving, sign
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

pytestmark = pytest.mark.browser

AXE = ROOT / ".tools/node_modules/axe-core/axe.min.js"
FLAGS = (
    "headless no-sandbox disable-gpu disable-quic no-first-run disable-background-networking "
    "disable-component-update disable-sync"
)
RECORD_SPEECH = "window.spoken = []; speechSynthesis.speak = (said) => spoken.push(said.text);"


@pytest.fixture(scope="module")
def address():
    with serving("iats", "--token", "a-token-for-the-tests") as address:
        yield address


@pytest.fixture(scope="module")
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS.split():
        options.add_argument(f"--{flag}")
    phone = {"width": 390, "height": 844, "pixelRatio": 2}
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": phone})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def page(chromium, address):
    chromium.get(address)
    chromium.execute_script(RECORD_SPEECH)
    return chromium


def text_of(page, id_):
    return page.find_element("id", id_).text


def detect(page, photo):
    """By keyboard: choosing a photo moves the focus to DETECT."""
    page.find_element("id", "camera").send_keys(str(photo))
    WebDriverWait(page, 10).until(lambda _: page.switch_to.active_element.text == "DETECT")
    ActionChains(page).send_keys(Keys.ENTER).perform()
    WebDriverWait(page, 60).until(
        lambda _: not text_of(page, "status").startswith(("Your", "Reading"))
    )


def audit(page, name):
    page.execute_script(AXE.read_text())
    (folder := ROOT / "output/browser").mkdir(parents=True, exist_ok=True)
    for scheme in ("light", "dark"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        page.save_screenshot(folder / f"{name}-{scheme}.png")
        assert page.execute_async_script("axe.run().then((r) => arguments[0](r.violations))") == []
    assert page.execute_script("return document.documentElement.scrollWidth") <= 390


def test_a_photo_is_outlined_shown_spoken_repeated_and_copied(page, address, tmp_path):
    audit(page, "welcome")
    Image.fromarray(sign("FRESH BREAD\nDAILY", (480, 320))).save(tmp_path / "sign.jpg")
    detect(page, tmp_path / "sign.jpg")
    lines = ["FRESH BREAD", "DAILY"]
    assert text_of(page, "lines").splitlines() == lines
    assert len(page.find_elements("css selector", "#outlines polygon")) == 3
    audit(page, "result")
    page.find_element("id", "repeat").click()
    assert page.execute_script("return spoken")[-4:] == lines * 2

    page.find_element("id", "copy").click()
    page.set_permissions("clipboard-read", "granted")
    copied = page.execute_async_script("navigator.clipboard.readText().then(arguments[0])")
    assert copied.splitlines() == lines
    loaded = page.execute_script(
        "return performance.getEntriesByType('resource').map((r) => r.name)"
    )
    assert all(name.startswith(address.partition("?")[0]) for name in loaded)


def test_it_says_when_there_is_no_text_or_no_photo(page, tmp_path):
    Image.fromarray(sign("")).save(tmp_path / "blank.png")
    for path, message in ((tmp_path / "blank.png", "no text"), (SAMPLES, "not a photo")):
        detect(page, path)
        assert message in text_of(page, "status")
        assert message in page.execute_script("return spoken")[-1]
        audit(page, message.replace(" ", "-"))


def test_markup_on_a_sign_stays_text(page):
    markup = "<script>alert(1)</script><img src=x>"
    word = {"text": markup, "line": 0, "polygon": [[0, 0], [9, 0], [9, 9]]}
    answer = "const body = arguments[0]; window.fetch = async () => Response.json(body);"
    page.execute_script(answer, {"width": 9, "height": 9, "instances": [word]})
    detect(page, SAMPLES.parent / "images/000000.jpg")
    assert text_of(page, "lines") == markup
    assert not page.find_elements("css selector", "#lines script, #lines img")
