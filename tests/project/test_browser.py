"""The real JupyterLab, and a run's pages, in headless Chromium."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from tests.batch.tiny import REPORTER, write_notebook
from tests.project.repository import ROOT, call, new_users_environment

playwright = pytest.importorskip("playwright.sync_api")
NOTEBOOK = "02_protocol_split.ipynb"
PATIENCE = 300  # seconds


@pytest.fixture
def page():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH, nor named by CHROMIUM")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=["--disable-quic"]).new_page()
        page.set_default_timeout(PATIENCE * 1000)
        yield page


@pytest.fixture
def lab(tmp_path, cache):
    """The address of a notebook with no outputs, in a JupyterLab that has no user's settings."""
    call(sys.executable, "-m", "tarslib", "init", "course", "--student", cwd=tmp_path)
    jupyter = tmp_path / "jupyter"
    # JupyterLab otherwise draws only the cells in view.
    settings = jupyter / "lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.news_url=None"),
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    folders = {f"JUPYTER_{kind}_DIR": jupyter for kind in ("CONFIG", "DATA", "RUNTIME")}
    environment = new_users_environment(TARSLIB_CACHE=cache, **folders)
    command = [sys.executable, "-m", "jupyterlab", "course", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL) as server:
        try:
            # The server writes this file after the one that holds its address.
            wait_until(lambda: server.poll() is not None or list(jupyter.glob("jpserver-*-open.html")))
            address = json.loads(next(jupyter.glob("jpserver-*.json")).read_bytes())
            yield f"{address['url']}lab/tree/{NOTEBOOK}?token={address['token']}"
        finally:
            server.terminate()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


@pytest.mark.notebooks
def test_a_notebook_runs_in_jupyterlab_and_its_slider_redraws_the_figure(lab, page):
    cells = json.loads((ROOT / "notebooks" / NOTEBOOK).read_bytes())["cells"]
    n_code = sum(cell["cell_type"] == "code" for cell in cells)
    page.goto(lab)
    page.get_by_text("(ipykernel) | Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
    errors = page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')
    page.locator(".jp-InputPrompt", has_text=f"[{n_code}]:").or_(errors).first.wait_for()
    assert errors.all_inner_texts() == []

    explorer = page.locator(".widget-vbox", has=page.locator(".widget-slider")).first
    picture = explorer.locator("img")
    readout = explorer.locator(".widget-readout").first

    def pixels():
        picture.evaluate("image => image.decode()")
        return picture.screenshot()

    before = pixels()
    cutoff = readout.inner_text()
    source = picture.get_attribute("src")
    explorer.get_by_role("slider").first.press("ArrowRight")
    wait_until(lambda: picture.get_attribute("src") != source)
    assert readout.inner_text() != cutoff
    assert pixels() != before


def test_a_runs_pages_work_offline_and_show_text_as_text(page, tmp_path):
    title = "<b>Heat</b> & $5 or $6"
    write_notebook(tmp_path / "01_first.ipynb", *REPORTER)
    call(sys.executable, "-m", "tarslib", "run", "01_first.ipynb", "-p", "label", title, cwd=tmp_path)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "results" / "index.html").as_uri())
    assert page.locator("li").all_inner_texts() == [f"We saw {title}."]
    page.locator("h3 a").click()
    assert page.locator(".output_area").last.inner_text().strip() == title
    base = page.locator("msup > :first-child").bounding_box()
    exponent = page.locator("msup > :last-child").bounding_box()
    assert exponent["y"] < base["y"]
    assert [url.rpartition("/")[2] for url in requests] == ["index.html", "01_first.html"]


def test_a_script_in_a_notebooks_output_does_not_run(page, tmp_path):
    html = "<p id='state'>still</p><script>state.textContent = 'moved'</script>"
    write_notebook(tmp_path / "own.ipynb", "", f"from IPython.display import HTML\nHTML({html!r})")
    call(sys.executable, "-m", "tarslib", "run", "own.ipynb", cwd=tmp_path)
    page.goto((tmp_path / "results" / "own.html").as_uri())
    assert page.locator("#state").inner_text() == "still"
