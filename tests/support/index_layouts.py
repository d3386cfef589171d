"""A tree of dicts, as in `autoindex`, shown in other layouts. Each function gives the page of one directory."""

from html import escape
from urllib.parse import quote

from tests.support.autoindex import MODIFIED, render

_SORT_LINKS = [
    f'<a href="?C={key};O=A">{text}</a>'
    for key, text in zip("NMSD", ("Name", "Last modified", "Size", "Description"), strict=True)
]
_RULE = '   <tr><th colspan="5"><hr></th></tr>\n'
_HEADER = "<tr><th>Name</th><th>Size</th><th>Modified</th></tr>\n"
_TYPES = {"py": "text/x-python", "txt": "text/plain", "zip": "application/zip", "json": "application/json"}


def _rows(directory):
    """The link, the text, the size and the time of each entry. A directory has no size."""
    for name, item in sorted(directory.items()):
        size, modified = item if isinstance(item, tuple) else (item, MODIFIED)
        slash = "/" if isinstance(item, dict) else ""
        yield quote(name) + slash, escape(name) + slash, None if slash else size, modified


def _rounded(size, units=("K", "M", "G", "T"), plain=""):
    if size < 1024:
        return f"{size}{plain}"
    power = min((size.bit_length() - 1) // 10, 4)
    return f"{size / 1024**power:.1f}{units[power - 1]}"


def _page(title, body):
    return f"<html>\n <head>\n  <title>{escape(title)}</title>\n </head>\n <body>\n{body}\n</body></html>\n"


def with_banner(path, directory):
    banner = '<p>Welcome to our mirror. Please read the <a href="/terms.html">terms of use</a>.</p>\n'
    return render(path, directory).replace("<h1>", banner + "<h1>")


def _apache_rows(directory):
    for link, text, size, modified in _rows(directory):
        icon = "text.gif" if link.endswith(".txt") else "unknown.gif"
        icon = '<img src="/icons/folder.gif" alt="[DIR]">' if size is None else f'<img src="/icons/{icon}" alt="[   ]">'
        text = text if len(text) < 24 or "&" in text else text[:20] + "..&gt;"
        yield (
            icon,
            f'<a href="{link}">{text}</a>',
            f"{modified:%Y-%m-%d %H:%M}",
            "-" if size is None else _rounded(size),
        )


def _apache(path, body):
    title = f"Index of {path.removesuffix('/') or '/'}"
    return _page(title, f"<h1>{escape(title)}</h1>\n{body}\n<address>Apache Server at example.org Port 80</address>")


def _parent(path):
    return quote(path.removesuffix("/").rpartition("/")[0] + "/")


def apache_text(path, directory):
    rows = "".join(f"{icon} {link}   {time}  {size:>4}  \n" for icon, link, time, size in _apache_rows(directory))
    parent = f'<img src="/icons/back.gif" alt="[PARENTDIR]"> <a href="{_parent(path)}">Parent Directory</a>      -   \n'
    header = f'<img src="/icons/blank.gif" alt="Icon "> {"  ".join(_SORT_LINKS)}'
    return _apache(path, f"<pre>{header}<hr>{parent}{rows}<hr></pre>")


def apache_table(path, directory):
    rows = "".join(
        f'<tr><td valign="top">{icon}</td><td>{link}  </td><td align="right">{time}  </td>'
        f'<td align="right">{size:>4}</td><td>&nbsp;</td></tr>\n'
        for icon, link, time, size in _apache_rows(directory)
    )
    header = f'<tr><th><img src="/icons/blank.gif" alt="[ICO]"></th><th>{"</th><th>".join(_SORT_LINKS)}</th></tr>'
    return _apache(path, f"  <table>\n   {header}\n{_RULE}{rows}{_RULE}</table>")


def apache_plain(path, directory):
    rows = "".join(f'<li><a href="{link}"> {text}</a></li>\n' for link, text, _, _ in _rows(directory))
    return _apache(path, f'<ul><li><a href="{_parent(path)}"> Parent Directory</a></li>\n{rows}</ul>')


def typed_table(path, directory):
    """As lighttpd has it."""
    rows = []
    for link, text, size, modified in _rows(directory):
        time = f'<td class="m">{modified:%Y-%b-%d %H:%M:%S}</td>'
        if size is None:
            cells = f'<a href="{link}">{text[:-1]}</a>/</td>{time}<td class="s">- &nbsp;</td><td class="t">Directory'
        else:
            kind = _TYPES.get(link.rpartition(".")[2], "application/octet-stream")
            cells = f'<a href="{link}">{text}</a></td>{time}<td class="s">{_rounded(size)}</td><td class="t">{kind}'
        rows.append(f'<tr><td class="n">{cells}</td></tr>\n')
    header = "<thead><tr><th>Name</th><th>Last Modified</th><th>Size</th><th>Type</th></tr></thead>\n"
    parent = '<tr><td class="n"><a href="../">..</a>/</td><td>&nbsp;</td><td>- &nbsp;</td><td>Directory</td></tr>\n'
    table = f'<div class="list"><table>\n{header}<tbody>\n{parent}{"".join(rows)}</tbody></table></div>'
    return _page(f"Index of {path}", f"<h2>Index of {escape(path)}</h2>\n{table}")


def list_of_spans(path, directory):
    rows = "".join(
        f'<li><a href="{link}">{text}</a> <span class="size">{"-" if size is None else size}</span> '
        f'<span class="date">{modified:%Y-%m-%d %H:%M}</span></li>\n'
        for link, text, size, modified in _rows(directory)
    )
    return _page("Downloads", f"<h1>{escape(path)}</h1>\n<ul>\n{rows}</ul>")


def sortable_table(path, directory):
    """As Caddy has it: a row on several lines, with the exact values in attributes."""
    rows = []
    for link, text, size, modified in _rows(directory):
        shown = "&mdash;" if size is None else _rounded(size, (" KiB", " MiB", " GiB", " TiB"), " B")
        rows.append(
            f'\t<tr class="file">\n\t\t<td>\n\t\t\t<a href="./{link}">\n\t\t\t\t<span class="name">{text}</span>\n'
            f'\t\t\t</a>\n\t\t</td>\n\t\t<td data-order="{-1 if size is None else size}">{shown}</td>\n\t\t<td>'
            f'<time datetime="{modified:%Y-%m-%dT%H:%M:%SZ}">{modified:%m/%d/%Y %I:%M:%S %p}</time></td>\n\t</tr>\n'
        )
    files = sum(not isinstance(item, dict) for item in directory.values())
    summary = f'<div id="summary"><b>{len(directory) - files}</b> directories <b>{files}</b> files</div>'
    return _page(path, f"{summary}<table><tr><th>Name</th><th>Size</th><th>Modified</th></tr>\n{''.join(rows)}</table>")


def time_first(path, directory):
    """As IIS has it: one line, links from the root, and dates whose order is unknown."""
    rows = "".join(
        f" {modified.month}/{modified.day}/{modified:%Y %I:%M %p} {'&lt;dir&gt;' if size is None else size:>14} "
        f'<A HREF="{quote(path)}{link}">{text.removesuffix("/")}</A><br>'
        for link, text, size, modified in _rows(directory)
    )
    parent = f'<A HREF="{_parent(path)}">[To Parent Directory]</A><br><br>'
    return _page(f"example.org - {path}", f"<pre>{parent}{rows}</pre><hr>")


def grid(path, directory):
    rows = "".join(
        f'<div class="row">\n <div><a href="{link}" title="{text}">{text}</a></div>\n'
        f" <div>{'' if size is None else f'{size:,} bytes'}</div>\n <div>{modified:%d %b %Y, %H:%M}</div>\n</div>\n"
        for link, text, size, modified in _rows(directory)
    )
    return _page(f"Files in {path}", f'<div class="files">\n{rows}</div>')


def unheaded_table(path, directory):
    rows = "".join(
        f'<tr><td>{"" if size is None else size}<td><a href="{link}">{text}</a><td>{modified:%Y-%m-%d}\n'
        for link, text, size, modified in _rows(directory)
    )
    return _page("Files", f'<table><tr><td><td><a href="../">Up</a><td>\n{rows}</table>')


def padded_table(path, directory):
    """Indented, with a space after each text and with sizes in "kb", as servlet containers have them."""
    rows = "".join(
        f'<tr>\n\t<td><a href="{quote(path)}{link}">\n\t\t{text}\n\t</a></td>\n'
        f"\t<td>{'' if size is None else f'{size / 1024:.1f} kb'}&nbsp;</td><td>{modified:%Y-%m-%d %H:%M}</td>\n</tr>\n"
        for link, text, size, modified in _rows(directory)
    )
    return _page(f"Index of {path}", f"<table>{_HEADER}{rows}</table>")


def unquoted_table(path, directory):
    rows = "".join(
        f"<tr><td><a href={quote(path)}{link}>{text}&nbsp;</a><td>{'-' if size is None else size}<td>{modified:%F %R}"
        for link, text, size, modified in _rows(directory)
    )
    return _page(f"Index of {path}", f"<table>{_HEADER}{rows}</table>")


def scripted_table(path, directory):
    """Each row has attributes of its own, for scripts and tooltips."""
    rows = "".join(
        f'<tr id="row-{number}" data-href="{link}"><td data-sort="{text}"><input type="checkbox" value="{text}">'
        f'<img src="/i.png" alt="{text}"><a title="Get {text}" href="{link}" download="{text}">{text}</a></td>'
        + ("<td>-</td>" if size is None else f'<td title="{size} bytes">{_rounded(size)}</td>')
        + f'<td title="{modified:%F %T, %A}">{modified:%F %R}</td></tr>\n'
        for number, (link, text, size, modified) in enumerate(_rows(directory))
    )
    return _page(f"Index of {path}", f"<table>{_HEADER}{rows}</table>")


def table_with_queries(path, directory):
    """Each link ends in a query: a file's in its own, and a directory's in the order of the list."""
    rows = "".join(
        f'<tr><td><a href="{link}?{"sort=name" if size is None else f"download=1&amp;v={size}"}">{text}</a></td>'
        f"<td>{'-' if size is None else size}</td><td>{modified:%F %R}</td></tr>\n"
        for link, text, size, modified in _rows(directory)
    )
    return _page(f"Index of {path}", f"<table>{_HEADER}{rows}</table>")


def list_with_buttons(path, directory):
    """A second link downloads the file."""
    rows = "".join(
        f'<li><a href="{quote(path)}{link}">{text}</a> <i>{modified:%F %R}</i> '
        + ("" if size is None else f'<i>{_rounded(size)}</i> <a href="{link}?raw=true">Download</a>')
        + "</li>\n"
        for link, text, size, modified in _rows(directory)
    )
    return _page(f"Index of {path}", f"<ul>\n{rows}</ul>")


def _description(text, size):
    return f"Build {size} of {text.removesuffix('/')}, for x86-64 (tested)" if size else ""


def described_table(path, directory):
    rows = "".join(
        f'<tr><td><a href="{link}">{text}</a></td><td>{"-" if size is None else _rounded(size)}</td>'
        f"<td>{modified:%F %R}</td><td>{_description(text, size)}</td></tr>\n"
        for link, text, size, modified in _rows(directory)
    )
    return _page(f"Index of {path}", f"<table>{_HEADER}{rows}</table>")


def described_text(path, directory):
    rows = "".join(
        f'<a href="{link}">{text}</a>   {modified:%F %R}  {"-" if size is None else size:>9}  '
        f"{_description(text, size)}\n"
        for link, text, size, modified in _rows(directory)
    )
    return _page(f"Index of {path}", f"<pre>\n{rows}</pre>")


LAYOUTS = {
    "nginx": render,
    "banner": with_banner,
    "Apache's text": apache_text,
    "Apache's table": apache_table,
    "Apache's list": apache_plain,
    "table": typed_table,
    "list": list_of_spans,
    "sortable table": sortable_table,
    "time first": time_first,
    "grid": grid,
    "unheaded table": unheaded_table,
    "padded table": padded_table,
    "unquoted table": unquoted_table,
    "scripted table": scripted_table,
    "table with queries": table_with_queries,
    "list with buttons": list_with_buttons,
    "described table": described_table,
    "described text": described_text,
}
