"""Small pages in Wheelodex's markup."""

import hashlib
from html import escape

from tests.support.simple_index import record_digest


def frame(content, root="/"):
    crumbs = f'<div class="breadcrumbs"><a href="{root}">Wheelodex</a> » <a href="{root}projects/">Projects</a></div>'
    return f'<html><head><title>Wheelodex</title></head><body><div class="main">{crumbs}\n{content}</div></body></html>'


def project_list(names, page=1, pages=1, root="/"):
    rows = "".join(f'<li><a href="{root}projects/{name}/">{name}</a> — A summary</li>\n' for name in names)
    numbers = "".join(
        f"<strong>{number}</strong>" if number == page else f'<a href="{root}projects/?page={number}">{number}</a>'
        for number in range(1, pages + 1)
    )
    return frame(f'<h2>Projects</h2><ul>{rows}</ul><div class="pagination">{numbers}</div>', root)


def wheel_page(project, wheels, files=None, *, shown=None, fields=(), entry_points=(), root="/"):
    """A project's or a wheel's page. `files` maps paths to bytes; None is a wheel that was not analysed."""
    if not wheels:
        return frame(f"<h1>{project}</h1><p>No wheels registered for this project.</p>", root)
    shown = shown or wheels[0]
    grid = "".join(
        f'<tr><td></td><td class="wheel-data"><a href="{root}projects/{project}/wheels/{name}/">{name}</a></td></tr>\n'
        for name in wheels
    )
    details = {
        "Project": project,
        "Version": shown.split("-")[1],
        "Filename": shown,
        "Download": f'<a href="https://files.example.org/{shown}">[link]</a>',
        "Size": 1234,
        "MD5": hashlib.md5(shown.encode()).hexdigest(),
        "SHA256": hashlib.sha256(shown.encode()).hexdigest(),
        "Uploaded": "2024-03-01 12:00:00 +0100",
    }
    rows = "".join(f"<tr><td><b>{label}:</b></td><td>{value}</td></tr>\n" for label, value in details.items())
    top = f'<h1>{project}</h1><table class="versions-wheels-grid">{grid}</table>'
    top += f"<h2>Wheel Details</h2><table>{rows}</table>"
    if files is None:
        return frame(f"{top}<p>This wheel has not yet been analyzed.</p>", root)
    return frame(top + _dist_info(files, [("Name", project), *fields], entry_points), root)


def _dist_info(files, fields, entry_points):
    at = '<span class="at">[at]</span>'
    metadata = "".join(
        f"<tr><td>{key}:</td><td>{escape(value).replace('@', at) if key.endswith('Email') else escape(value)}</td></tr>"
        for key, value in fields
    )
    record = "".join(
        f"<tr><td>{escape(path)}</td><td>\n  {record_digest(data)}\n</td><td>{len(data)}</td></tr>\n"
        for path, data in files.items()
    )
    blocks = {
        "metadata": f'<div><table class="keyvalues">{metadata}</table></div>',
        "record": f'<table class="record"><tr><th>Path</th><th>Digest</th><th>Size</th></tr>{record}</table>',
    }
    if entry_points:
        lines = "".join(f'<div class="{"ep" if "=" in line else "epgroupname"}">{line}</div>' for line in entry_points)
        blocks["entry_points"] = f'<div><div class="epgroup">{lines}</div></div>'
    links = "".join(f'<a href="#{name}">{name}</a>' for name in blocks)
    sections = "".join(f'<h3 id="{name}">{name}</h3>\n{block}' for name, block in blocks.items())
    return f'<h2>dist-info</h2><p class="dist_info_links">{links}</p>{sections}'
