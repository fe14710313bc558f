from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tarslib.batch.pages import NotebookPages, markdown_html

PIXEL = "iVBORw0KGgo="


def page_of(*cells):
    entry = {"name": "mine", "title": "Mine", "status": "done", "reason": None}
    notebook = new_notebook()
    notebook.cells = list(cells)
    return NotebookPages(["mine"]).page(notebook, None, entry)


def showing(data):
    return new_code_cell("show()", outputs=[new_output("display_data", data)])


def test_formulas_become_mathml_and_code_keeps_its_dollars():
    html = markdown_html("Let $a < b_1$ and `$x$`.\n\n$$\\frac{a}{b}$$")
    assert html.count("<math") == 2
    assert "<mfrac>" in html
    assert "<code>$x$</code>" in html


def test_aligned_equations_get_a_row_each():
    assert markdown_html(r"$$\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}$$").count("<mtr>") == 2


def test_a_broken_formula_stays_readable():
    assert '<code class="tex">\\left( a &lt;</code>' in markdown_html("$\\left( a <$")


def test_text_in_outputs_stays_text():
    printed = new_code_cell("print(title)", outputs=[new_output("stream", text="<i>Up</i>")])
    page = page_of(printed, showing({"text/markdown": "<i>Heat</i>"}), showing({"text/plain": "<i>Big</i>"}))
    assert page.count("&lt;i&gt;") == 3
    assert "<i>" not in page


def test_an_output_is_shown_in_a_form_that_needs_no_script():
    scripted = showing({"application/javascript": "draw()", "text/plain": "A chart"})
    picture = showing({"text/html": "<b>Loading</b>", "image/png": PIXEL})
    page = page_of(scripted, picture)
    assert "A chart" in page
    assert f'src="data:image/png;base64,{PIXEL}"' in page
    assert "<script" not in page
    assert "Loading" not in page


def test_an_image_pasted_into_a_text_cell_is_kept():
    cell = new_markdown_cell("![Map](attachment:map.png)", attachments={"map.png": {"image/png": PIXEL}})
    assert f'src="data:image/png;base64,{PIXEL}"' in page_of(cell)


def test_invalid_metadata_does_not_cost_the_page():
    cell = new_markdown_cell("Still here")
    cell.metadata["tags"] = ["twice", "twice"]
    assert "Still here" in page_of(cell)
