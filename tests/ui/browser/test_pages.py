"""The pages in real Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from firesteel.errors import PySparkException
from firesteel.sql import functions as F
from tests.support.pages import history

MARKUP = "</title></svg><script>document.title='x'</script><img src=x id=planted>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "install Chromium, or name it in CHROMIUM"
    # It resolves no name, so its own background requests go nowhere.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[offline])


@pytest.fixture
def page(browser):
    """It fails the test if a page breaks its own policy or asks another server for anything."""
    page, complaints, requests = browser.new_page(), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert complaints == []
    assert all(url.startswith("http://127.0.0.1:") for url in requests)


def look_at_the_job(page):
    page.locator("#jobs").get_by_role("link", name="parquet at test_pages.py").click()
    expect(page.locator("#why .verdict")).to_contain_text("Most time")
    expect(page.locator(".operator", has_text="Join")).to_contain_text("100 rows")
    boxes = [frame.bounding_box() for frame in page.locator(".operator .frame").all()]
    assert len({(box["x"], box["y"]) for box in boxes}) == len(boxes) > 3
    assert page.locator("#timeline rect.succeeded").count() >= 4
    page.locator("summary").first.click()
    expect(page.locator(".tasks").first).to_be_visible()
    assert page.evaluate("getComputedStyle(document.body).margin") == "0px"
    page.get_by_role("link", name="Executors").click()
    expect(page.locator("#processes")).to_contain_text("driver")
    page.get_by_role("link", name="Settings").click()
    expect(page.locator("#settings")).to_contain_text("spark.eventLog.dir")


def test_a_job_looks_the_same_live_and_in_the_history(start, page, tmp_path):
    logs = tmp_path / "logs"
    settings = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(logs)}
    with start(settings | {"spark.app.name": "nightly"}) as spark:
        joined = spark.range(1000, numPartitions=4).join(spark.range(100), "id")
        joined.write.parquet(str(tmp_path / "out"))
        page.goto(spark.sparkContext.uiWebUrl)
        look_at_the_job(page)
        # A live page reloads itself, which would fail once its server is gone.
        page.goto("about:blank")
    with history(logs) as url:
        page.goto(url)
        page.get_by_role("link", name="nightly").click()
        look_at_the_job(page)


def test_a_new_job_appears_by_itself(spark, page):
    page.goto(spark.sparkContext.uiWebUrl)
    spark.range(3).count()
    expect(page.locator("#jobs")).to_contain_text("count at", timeout=60_000)
    page.goto("about:blank")


def test_users_text_stays_text(start, page):
    spark = start({"spark.app.name": MARKUP, MARKUP: MARKUP})
    spark.sparkContext.setJobGroup(MARKUP, MARKUP)
    with pytest.raises(PySparkException):
        spark.range(1).select(F.raise_error(MARKUP)).collect()
    for path in ("/", "/jobs/0", "/settings"):
        page.goto(spark.sparkContext.uiWebUrl + path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("script, #planted").count() == 0
