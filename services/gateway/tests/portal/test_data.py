import re
from pathlib import Path

from playwright.sync_api import expect

from tests.support import databases
from tests.support.model_server import Says, uses
from tests.support.office import EXAMPLES

REPORT = "Revenue was {{metric:revenue}}, a change of {{metric:growth}}. {{cell:1:1:region}} led. {{table:1}}"


def test_each_number_of_the_weekly_report_leads_to_its_query(lead, workspace, model):
    portal, client = lead
    client.add("sales", EXAMPLES / "weekly-report/orders.csv")
    workspace.command("apply", "-f", EXAMPLES / "weekly-report/report.yaml")
    model.script(Says([REPORT]))
    portal.page.goto(f"/runs/{client.run('weekly-report', {}).id}")
    portal.shows(re.compile(r"^(\d+) of \1 statements match the sources$"))
    report, panel = portal.page.locator(".prose").first, portal.page.locator("aside")
    values = report.get_by_title("Show where this comes from")
    untraced = report.evaluate(
        "e => { e = e.cloneNode(true); e.querySelectorAll('button, [role=button], h2').forEach(b => "
        "b.remove()); return e.textContent }"
    )
    assert (values.count() > 8, re.findall(r"\d", untraced)) == (True, [])
    for value in values.all():
        value.click()
        expect(panel).to_contain_text("FROM orders")
        written = value.inner_text()
        shown = re.escape(written) + "|" + re.escape(re.sub(r",|\.?0+$", "", written))
        expect(panel.locator("mark")).to_have_text(re.compile(shown))
    portal.button("Chart").click()
    expect(panel.get_by_role("img", name="North: ")).to_be_visible()
    assert portal.violations() == []
    with portal.page.expect_download() as saved:
        portal.button("CSV").click()
    assert Path(saved.value.path()).read_text("utf-8-sig").startswith("region,orders,revenue\n")
    portal.button("Export").click()
    with portal.page.expect_download() as saved:
        portal.link("Sealed bundle").click()
    workspace.command("verify", saved.value.path())


def test_an_answer_shows_what_was_found_and_what_was_not(lead, workspace, model, folder):
    portal, client = lead
    client.add("notes", folder({"a.txt": "😀 Staff get 28 days. Parking is free."}))
    model.script(Says(["😀 You get 28 days, and 31 hours [1]."]))
    portal.page.goto(f"/chat/{client.ask('What do staff get?', collections=['notes']).conversation_id}")
    expect(portal.page.locator("article mark")).to_have_text("31")
    portal.button("28").click()
    expect(portal.page.locator("aside mark")).to_have_text("28")
    portal.page.get_by_text("The statement doesn't match the sources").click()
    expect(portal.region("Evidence")).to_contain_text("31 is in no cited source")
    assert portal.violations() == []


def test_a_chat_gets_a_total_from_sql_and_opens_a_row_of_a_large_sheet(lead, model, folder):
    portal, client = lead
    rows = (f"ORD-{number},2" for number in range(10_100))
    client.add("sales", folder({"orders.csv": "\n".join(["order_id,amount", *rows])}))

    def answer(call):
        result = re.search(r"^\[\d+\]", call.results[0], re.MULTILINE)[0]
        return Says([f"ORD-9000 is for 2 [1]. The total is 20200 {result}."])

    model.script(uses("query", sql="SELECT sum(amount) FROM orders"), answer)
    portal.page.goto("/chat")
    portal.ask("What are the amount of ORD-9000 and the total amount?")
    portal.button("20200").click()
    expect(portal.page.locator("aside")).to_contain_text("FROM orders")
    portal.button("Source 1").click()
    source = portal.page.get_by_role("complementary", name="Source 1")
    expect(source.get_by_role("row", name="ORD-9000")).to_be_visible()


def test_a_doubt_about_a_sheet_is_settled(lead, folder):
    portal, client = lead
    client.add("sales", folder({"days.csv": "day,count\n01/02/2031,4\n03/04/2031,5\n"}))
    portal.page.goto("/knowledge/sales?tab=tables")
    portal.button("Day first").click()
    expect(portal.button("Day first")).to_have_count(0)
    portal.button("Run query").click()
    expect(portal.region("Query result")).to_contain_text("2031-04-03")


def test_a_database_is_connected_and_a_metric_made_of_it(lead, tmp_path):
    portal, _ = lead
    with databases.postgres(tmp_path) as server:
        server.execute("CREATE TABLE staff AS SELECT 'a@example.com' AS email, 1200 AS pay")
        portal.page.goto("/data/sources?new=yes")
        typed = {"Name": "hr", "URL": server.url, "Password": server.password, "Masked columns": "email"}
        for label, text in typed.items():
            portal.field(label).fill(text)
        portal.field("Masked columns").press("Enter")
        portal.button("Create").click()
        portal.button("Run query").click()
        expect(portal.region("Query result").get_by_role("cell")).to_have_text(["***", "1200"])
        portal.page.goto("/data/metrics?new=yes")
        for label, text in {"Name": "pay", "SQL": "SELECT pay FROM staff", "Formula": "sum(pay)"}.items():
            portal.field(label).fill(text)
        portal.field("Data source").select_option("hr")
        portal.button("Create").click()
        portal.button("Compute").click()
        expect(portal.page.locator("mark")).to_have_text("1,200")
