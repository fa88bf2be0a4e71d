import re
import sys

from tests.django.conftest import outside_pytest
from tests.support.processes import ROOT, output


def test_the_manuals_page_works_in_a_new_project(tmp_path, server):
    options = {"cwd": tmp_path, "env": outside_pytest()}
    output(sys.executable, "-m", "django", "startproject", "shop", ".", **options)
    page = (ROOT / "docs/django.md").read_text()
    for name, code in re.findall(r'^```python title="(.*?)"\n(.*?)^```', page, re.M | re.S):
        with open(tmp_path / name, "a") as file:
            file.write(code)
    # The page names example.com. Should the fake receiver ever fail, nothing must dial that.
    with open(tmp_path / "shop/settings.py", "a") as file:
        file.write(f'HOOKPOST["proxy"] = "{server.url}"')
    printed = output(sys.executable, "manage.py", "test", **options)
    assert "Found 1 test" in printed
    assert "no issues" in printed
    assert server.connections == 0
