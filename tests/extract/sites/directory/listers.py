"""One directory, "tides", in the layouts of listing scripts and themes, written from what their templates emit.

It holds the directory "old maps" and the files "kelp.zip" of 1,536 bytes and "NOTES" of 3 MB, all modified at
2026-02-03 16:05 UTC.
"""

# A row of markup is easier to read on one line.
# ruff: noqa: E501

from datetime import UTC, datetime
from typing import NamedTuple

HOST = "http://example.org"
MODIFIED = datetime(2026, 2, 3, 16, 5, tzinfo=UTC)


class Lister(NamedTuple):
    address: str
    page: str
    #: Where the link to "old maps" leads.
    below: str
    #: The part of the page that lists the two files.
    files: str
    #: The files' time: a moment, the text that is kept in its place, or nothing.
    time: datetime | str | None = MODIFIED
    sized: bool = True


def lister(address, start, directory, file, end, below, *, title="Files", sizes=("1.5 KB", "3.0 MB"), **rest):
    files = "".join(
        file.format(name=name, size=size, number=number, hits=number * 317)
        for number, (name, size) in enumerate(zip(("kelp.zip", "NOTES"), sizes, strict=True), 2)
    )
    page = f"<html><head><title>{title}</title></head><body>{start}{directory}{files}{end}</body></html>"
    return Lister(address, page, below, files, **rest)


T = "2026-02-03 16:05"
BYTES = ("1536", "3145728")
HEADER = "<table><tr><th>Name<th>Size<th>Modified"

LISTERS = {
    "h5ai's fallback": lister(
        "/tides/", '<div id="fallback-hints"><span>Works best with JavaScript enabled!</span></div><div id="fallback">'
        '<table><tr><th><th>Name<th>Last modified<th>Size<tr><td><img src="/i/folder-parent.png" alt="folder-parent">'
        '<td><a href="..">Parent Directory</a><td><td>',
        f'<tr><td><img src="/i/folder.png" alt="folder"><td><a href="/tides/old%20maps/">old maps</a><td>{T}<td>',
        f'<tr><td><img src="/i/file.png" alt="file"><td><a href="/tides/{{name}}">{{name}}</a><td>{T}<td>{{size}}',
        "</table></div>", "/tides/old%20maps/", title="index · powered by h5ai",
    ),
    "Directory Lister 2": lister(
        "/?dir=tides", '<div><p><a href="http://example.org/">Home</a> / tides</p></div><div id="directory-list-header">'
        '<div><div>File</div><div>Size</div><div>Last Modified</div></div></div><ul id="directory-listing"><li><a '
        f'href="http://example.org/"><div><span><i class="fa fa-level-up"></i> ..</span><span>-</span><span>{T}</span></div></a></li>',
        '<li><a href="?dir=tides/old%20maps"><div><span class="file-name"><i class="fa fa-folder"></i> old maps</span>'
        f'<span class="file-size">-</span><span>{T}</span></div></a></li>',
        f'<li><a href="tides/{{name}}"><div><span>{{name}}</span><span class="file-size">{{size}}</span><span>{T}</span>'
        '</div></a><a href="javascript:void(0)"><i></i></a></li>',
        "</ul><table><tr><td>MD5<td>{{md5_sum}}</table>", "/?dir=tides/old%20maps", sizes=("1.50KB", "3.00MB"),
        title="Directory listing of http://example.org/tides",
    ),
    "Directory Lister 3": lister(
        "/?dir=tides", '<header><a href=".">Home</a> / <a href="?dir=tides">tides</a></header><div><div>File Name</div>'
        '<div>Size</div><div>Date</div></div><ul><li><a href="."><div><div>..</div><div>—</div><div>—</div></div></a>',
        f'<a href="?dir=tides/old%20maps"><div><div><i class="fa-folder"></i></div><div>old maps</div><div>—</div><div>{T}</div></div></a>',
        f'<a href="tides/{{name}}"><div><div>{{name}}</div><button>i</button><div>{{size}}</div><div>{T}</div></div></a>',
        "</li></ul>", "/?dir=tides/old%20maps",
    ),
    "AutoIndex PHP": lister(
        "/index.php?dir=tides/", '<table><tr><td>Index of <a href="/index.php?dir=">.</a> / <a href="/index.php?dir=tides/">'
        'tides</a></table><table><tr><th><a href="?dir=tides/&sort=filename">File</a><th>Downloads<th>Size<th>Modified'
        '<tr><td><a href="/index.php?dir="><img alt="[dir]" src="back.png"> Parent Directory</a><td><td><td>',
        '<tr><td><a href="/index.php?dir=tides/old%20maps/"><img alt="[dir]" src="dir.png"> old maps</a><td><td>9.1 MB<td>2026-Feb-03',
        '<tr><td><a href="/index.php?dir=tides/&amp;file={name}"><img alt="[zip]"> {name}</a> [<a href="/index.php?dir=tides/'
        '&amp;md5={name}">calculate md5</a>]<td>{hits}<td>{size}<td>2026-Feb-03',
        "<tr><td colspan=4>2 Files - 1 Folders | Total size: 12.1 MB</table>", "/index.php?dir=tides/old%20maps/",
        time=datetime(2026, 2, 3, tzinfo=UTC),
    ),
    "Snif": lister(
        "/index.php?path=tides%2F", '<table><tr><td colspan=5><a href="/index.php?path=">root</a>/<a href="/index.php?path=tides%2F">'
        'tides</a><tr><td><td><a href="?path=tides%2F&sort=name">name</a><td><a href="?sort=type">type</a><td>size<td>date'
        '<tr><td><td><a href="/index.php?path=">..</a><td><td><td>03-02-26',
        '<tr><td><a href="/index.php?path=tides%2Fold+maps%2F"><img src="?getimage=folder"></a><td><a href="/index.php?path='
        'tides%2Fold+maps%2F">old&nbsp;maps</a>&nbsp;<td><td><td>03-02-26',
        '<tr><td><a href="/index.php?path=tides%2F&download={name}"><img alt="download"></a><td><a href="tides/{name}">{name}</a>'
        '<td>go<td><span title="{size} Bytes">1 KB</span><td>03-02-26',
        "</table>", "/index.php?path=tides%2Fold+maps%2F", sizes=("1.536", "3.145.728"), time="03-02-26",
    ),
    "Encode Explorer": lister(
        "/?dir=tides", '<div class="breadcrumbs"><a href="?dir=">Root</a> &gt; <a href="?dir=tides/">tides</a></div><table>'
        '<tr><td><td>File name<td>Size<td>Last updated<tr><td><img alt="dir"><td colspan=3><a href="?sort_by=name&dir=">..</a>',
        '<tr><td><img alt="dir" src="?img=directory"><td colspan=2><a href="?sort_by=name&dir=./tides/old%20maps">old maps</a>'
        '<td>03.02.26 16:05:00<td><a href="?del=tides/old%20maps&dir=tides"><img alt="Delete"></a>',
        '<tr><td><img alt="zip"><td><a href="tides/{name}">{name}</a><td>{size}<td>03.02.26 16:05:00',
        "</table><div>Page loaded in 1.20 ms</div>", "/?sort_by=name&dir=./tides/old%20maps", time="03.02.26 16:05:00",
    ),
    "Minixed": lister(
        "/index.php?b=tides", '<h1>Index of /</h1><ul><li><a href="?s=size">Size</a><a href="?s=time">Last modified</a>'
        '<a href="?r=1">Name</a></ul><ul><li><span>-</span><span>-</span><a href="index.php?b=">.. /</a>',
        '<li><span class="size">-</span><span>03/02/26 16:05</span><a href="index.php?b=tides%2Fold+maps">old maps /</a>',
        '<li><span class="size">{size}</span><span>03/02/26 16:05</span><a href="tides/{name}">{name}</a>',
        "</ul>", "/index.php?b=tides%2Fold+maps", time="03/02/26 16:05",
    ),
    "Tiny File Manager": lister(
        "/fm.php?p=tides", HEADER + '<th>Perms<th>Actions<tr><td><a href="?p="><i></i> ..</a>',
        f'<tr><td><a href="?p=tides%2Fold+maps"><i class="fa fa-folder-o"></i> old maps</a><td>Folder<td>{T}<td>0755<td>',
        f'<tr><td><a href="?p=tides&amp;view={{name}}">{{name}}</a><td>{{size}}<td>{T}<td>0644<td><a href="?p=tides&amp;'
        'del={name}"></a><a href="?p=tides&amp;dl={name}"></a>',
        "<tr><td colspan=5>Full Size: <span>3 MB</span> File: <span>2</span> Folder: <span>1</span></table>",
        "/fm.php?p=tides%2Fold+maps",
    ),
    "a path as the whole query, and icons as words": lister(
        "/?/tides/", '<div><a href="/?/">/</a><a href="/?/tides/">tides</a></div><ul><li><div>文件</div><div>修改时间</div>'
        '<div>大小</div><li><a href="/?/"><div><i>arrow_upward</i> ..</div></a>',
        f'<li><a href="/?/tides/old%20maps"><div><i>folder_open</i> old maps</div><div>{T}</div><div>9.1 MB</div></a>',
        f'<li><a href="/?/tides/{{name}}"><div><i>insert_drive_file</i> {{name}}</div><div>{T}</div><div>{{size}}</div></a>',
        "</ul>", "/?/tides/old%20maps",
    ),
    "base64 values": lister(
        "/?d=dGlkZXM=", HEADER, f'<tr><td><a href="?d=dGlkZXMvb2xkIG1hcHM=">old maps</a><td><td>{T}',
        f'<tr><td><a href="tides/{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/?d=dGlkZXMvb2xkIG1hcHM=",
    ),
    "values escaped twice, with backslashes": lister(
        "/list.asp?where=tides", HEADER, f'<tr><td><a href="list.asp?where=tides%255Cold%2520maps">old maps</a><td><td>{T}',
        f'<tr><td><a href="tides\\{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>",
        "/list.asp?where=tides%255Cold%2520maps",
    ),
    "path info": lister(
        "/index.php/tides", HEADER, f'<tr><td><a href="/index.php/tides/old%20maps">old maps</a><td>-<td>{T}',
        f'<tr><td><a href="/data/tides/{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/index.php/tides/old%20maps/",
    ),
    "path info below the start": lister(
        "/tides/", HEADER, f'<tr><td><a href="/index.php/tides/old%20maps">old maps</a><td>-<td>{T}',
        f'<tr><td><a href="{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/index.php/tides/old%20maps",
    ),
    "one parameter for both kinds": lister(
        "/?f=tides", HEADER, f'<tr><td><a href="?f=tides/old%20maps">old maps</a><td><td>{T}',
        f'<tr><td><a href="?f=tides/{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/?f=tides/old%20maps",
    ),
    "ids": lister(
        "/?id=1", HEADER, f'<tr><td><img src="folder.gif"><a href="?id=9">old maps</a><td><td>{T}',
        f'<tr><td><a href="get.php?id={{number}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/?id=9",
    ),
    "a query and nothing else": lister(
        "/?folder=tides", '<a href="?folder=">Up</a><br>', '<a href="?folder=tides/old%20maps">old maps</a><br>',
        '<a href="tides/{name}">{name}</a><br>', "", "/?folder=tides/old%20maps", time=None, sized=False,
    ),
    "directories in a side list": lister(
        "/?dir=tides", "<ul>", '<li><a href="?dir=tides/old%20maps">old maps</a></ul>' + HEADER
        + '<tr><td><a href="?dir=">..</a>', f'<tr><td><a href="tides/{{name}}">{{name}}</a><td>{{size}}<td>{T}',
        "</table>", "/?dir=tides/old%20maps",
    ),
    "HFS 2.3": lister(
        "/tides/", '<fieldset><a href="~login">Login</a></fieldset><table><tr><th><a href="?sort=n">Name</a><a href="?sort=e">'
        ".extension</a><th>Size<th>Timestamp<th>Hits",
        '<tr><td><input type="checkbox"><a href="old%20maps/"><img src="/~img_folder"> old maps</a><td>folder<td>2026/2/3 下午 04:05:00<td>4',
        '<tr><td><a href="{name}"><img src="/~img8"> {name}</a><td>{size}<td>2026/2/3 下午 04:05:00<td>{hits}',
        "</table>", "/tides/old%20maps/", sizes=("1,5 KB", "3,0 MB"), title="HFS /tides/",
    ),
    "HFS 2.4": lister(
        "/tides/", '<div id="files">',
        f'<div class="item item-type-folder"><div><a href="old%20maps/">old maps</a></div><div><span>{T}</span></div></div>',
        f'<div class="item item-type-file"><div><a href="{{name}}">{{name}}</a></div><div><span>{T}</span><span>{{size}}</span>'
        '<a href="/share/{number}">share</a></div></div>', "</div>", "/tides/old%20maps/",
    ),
    "labelled values": lister(
        "/tides/", "<table>", '<tr><td><a href="old%20maps/">old maps</a><td><b>Hits:</b> 3',
        f'<tr><td><a href="{{name}}">{{name}}</a><td><b>Hits:</b> {{hits}} <b>File Size:</b> {{size}} <b>Date:</b> {T}',
        "</table>", "/tides/old%20maps/", sizes=BYTES,
    ),
    "cards": lister(
        "/tides/", "<h1>List of Files</h1><div>",
        '<div><a href="old maps" class="dir"><div></div><div><div class="file">old maps</div></div></a></div>',
        '<div><a href="{name}"><div>&nbsp;</div><div><div class="file">{name}</div><div>Size: {size}<br>Last modified: '
        "Tue. February 3rd, 2026 - 04:05pm</div></div></a></div>", "</div>", "/tides/old%20maps/",
    ),
    "cells that are links": lister(
        "/tides/", "<table><tr><th>Filename<th>Type<th>Size<th>Date Modified",
        '<tr><td><a href="./old maps">old maps</a><td><a href="./old maps">&lt;Directory&gt;</a><td><a href="./old maps">'
        '&lt;Directory&gt;</a><td><a href="./old maps">Feb 3 2026 4:05 PM</a>',
        '<tr><td><a href="./{name}">{name}</a><td><a href="./{name}">ZIP File</a><td><a href="./{name}">{size}</a>'
        '<td><a href="./{name}">Feb 3 2026 4:05 PM</a>', "</table>", "/tides/old%20maps/",
    ),
    "a name beside its link": lister(
        "/tides/", HEADER, f'<tr><td><a href="old%20maps/">old maps</a><td>-<td>{T}<td>',
        f'<tr><td>{{name}}<td>{{size}}<td>{T}<td><a href="get.php?file={{name}}">Download</a>', "</table>", "/tides/old%20maps/",
    ),
    "numbered rows and bytes, in an unknown language": lister(
        "/tides/", "<table><tr><th>Br.<th>Ime<th>Veličina<th>Vrijeme<th>Preuzeto",
        f'<tr><td>1<td><a href="old%20maps/">old maps</a><td><td>{T}<td>12',
        f'<tr><td>{{number}}<td><a href="{{name}}">{{name}}</a><td>{{size}}<td>{T}<td>{{hits}}', "</table>",
        "/tides/old%20maps/", sizes=BYTES,
    ),
    "a counter and no size": lister(
        "/tides/", "<table><tr><th>Name<th>Date<th>Downloads", f'<tr><td><a href="old%20maps/">old maps</a><td>{T}<td>',
        f'<tr><td><a href="{{name}}">{{name}}</a><td>{T}<td>{{hits}}', "</table>", "/tides/old%20maps/", sized=False,
    ),
    "a unit in the header": lister(
        "/tides/", "<table><tr><th>Name<th>Size (KB)<th>Date", f'<tr><td><a href="old%20maps/">old maps</a><td><td>{T}',
        f'<tr><td><a href="{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/tides/old%20maps/", sizes=("1.5", "3072"),
    ),
    "ls -l": lister(
        "/tides/", "<h1>Index of /tides/</h1><pre>total 3080\n",
        f'drwxr-xr-x 2 1000 100 4096 {T} <a href="old%20maps">old maps</a>\n',
        f'-rw-r--r-- 1 1000 100 {{size}} {T} <a href="{{name}}">{{name}}</a>\n', "</pre>", "/tides/old%20maps/", sizes=BYTES,
    ),
    "an FTP gateway": lister(
        "/tides/", "<h2>FTP Directory: /tides/</h2><pre>",
        f'<a href="old%20maps/"><img alt="[DIR] "></a> <a href="old%20maps/">old maps</a> . . . . . . {T}\n',
        f'<a href="{{name}}"><img alt="[FILE]"></a> <a href="{{name}}">{{name}}</a>. . . . . . . {T}   {{size}} '
        '<a href="{name};type=i"><img alt="[DOWNLOAD]"></a>\n', "</pre>", "/tides/old%20maps/", sizes=("1.5k", "3072k"),
    ),
    "Cherokee": lister(
        "/tides/", '<table><tr><th><th>Name<th colspan=2>Size<th>Last modification',
        f'<tr><td><td><a href="old%20maps/">old maps</a><td>-<td><td>{T}',
        f'<tr><td><td><a href="{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/tides/old%20maps/",
        sizes=("1<td>.5K", "3<td>.0M"),
    ),
    "a type column": lister(
        "/tides/", "<table><tr><th>Typ<th>Name<th>Größe<th>Erstellt<th>Geändert",
        '<tr><td>Ordner<td><a href="old%20maps">old maps</a><td>4.096<td>1. Mai 2020 10:00<td>3. Februar 2026 16:05',
        '<tr><td>Datei<td><a href="{name}">{name}</a><td>{size}<td>1. Mai 2020 10:00<td>3. Februar 2026 16:05', "</table>",
        "/tides/old%20maps/", sizes=("1.536", "3.145.728"),
    ),
    "a grid, cells first": lister(
        "/tides/", "<div><div>Date</div><div>Size</div><div>Name</div>",
        f'<div>{T}</div><div>-</div><div><a href="old%20maps/">old maps</a></div>',
        f'<div>{T}</div><div>{{size}}</div><div><a href="{{name}}">{{name}}</a></div>', "</div>", "/tides/old%20maps/",
    ),
    "a grid, cells on both sides": lister(
        "/tides/", "<div>", f'<div>{T}</div><div><i class="icon-folder"></i></div><a href="old%20maps">old maps</a><div>-</div>',
        f'<div>{T}</div><div><i></i></div><a href="{{name}}">{{name}}</a><div>{{size}}</div>', "</div>", "/tides/old%20maps/",
    ),
    "a list of definitions": lister(
        "/tides/", "<h1>Index of /tides/</h1><dl>", f'<dt><a href="old%20maps/">old maps</a><dd>{T}',
        f'<dt><a href="{{name}}">{{name}}</a><dd>{{size}}, {T}', "</dl>", "/tides/old%20maps/",
    ),
    "lines in a table that lays the page out": lister(
        "/tides/", '<table><tr><td><a href="/">Home</a><td>', '<a href="old%20maps">[old maps]</a><br>',
        f'<a href="{{name}}">{{name}}</a> ({{size}}) - {T}<br>', "</table>", "/tides/old%20maps/",
    ),
    "sizes within the link": lister(
        "/tides/", "<h1>/tides/</h1><ul>", '<li><a href="old%20maps">[DIR] old maps</a>',
        '<li><a href="{name}">{name} ({size})</a>', "</ul>", "/tides/old%20maps/", time=None,
    ),
    "a static site": lister(
        "/tides/index.html", HEADER + '<tr><td><a href="../index.html">..</a>',
        f'<tr><td><a href="old%20maps/index.html">old maps</a><td>-<td>{T}',
        f'<tr><td><a href="{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/tides/old%20maps/index.html",
    ),
    "a download step, and a weekly count": lister(
        "/tides/", HEADER + "<th>Downloads / Week",
        f'<tr class="folder"><th><a href="/tides/old%20maps/">old maps</a><td><td>{T}<td>12',
        f'<tr><th><a href="https://example.org/tides/{{name}}/download">{{name}}</a><td>{{size}}<td>{T}<td>{{hits}}',
        "<tr><td>Totals: 3 Items<td>3.0 MB<td><td>1,597</table>", "/tides/old%20maps/",
    ),
    "a gateway with a hash for each row": lister(
        "/ipfs/Qm1/tides/", "<h1>Index of /ipfs/Qm1/tides</h1><table>",
        '<tr><td><div class="ipfs-_blank"></div><td><a href="/ipfs/Qm1/tides/old%20maps/">old maps</a><td><a '
        'href="/ipfs/QmAbcdefghij?filename=old%20maps">QmAb…ghij</a><td>9.1 MB',
        '<tr><td><td><a href="/ipfs/Qm1/tides/{name}">{name}</a><td><a href="/ipfs/QmAbcd{number}fghij">QmAb…ghij</a><td>{size}',
        "</table>", "/ipfs/Qm1/tides/old%20maps/", time=None,
    ),
    "one class for every row": lister(
        "/tides/", "<h1>Index of /tides/</h1><ul>", f'<li class="directory-item"><a href="old%20maps/">old maps</a> {T}',
        f'<li class="directory-item"><a href="{{name}}">{{name}}</a> {T} {{size}}', "</ul>", "/tides/old%20maps/",
    ),
    "an unfolded subdirectory": lister(
        "/tides/", "<h1>Index of /tides/</h1><ul>",
        '<li><a href="old%20maps/">old maps</a><ul><li><a href="old%20maps/bay.png">bay.png</a> (1 KB)</ul>',
        '<li><a href="{name}">{name}</a> ({size})', "</ul>", "/tides/old%20maps/", time=None,
    ),
    "a parent in an unknown language": lister(
        "/tides/", HEADER + f'<tr><td><img src="folder.gif"><a href="/">Natrag</a><td>-<td>{T}',
        f'<tr><td><img src="folder.gif"><a href="old%20maps">old maps</a><td>-<td>{T}',
        f'<tr><td><a href="{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/tides/old%20maps/",
    ),
    "the size of a directory's own block": lister(
        "/tides/", HEADER, f'<tr><td><a href="old%20maps">old maps</a><td>4096<td>{T}',
        f'<tr><td><a href="{{name}}">{{name}}</a><td>{{size}}<td>{T}', "</table>", "/tides/old%20maps/", sizes=BYTES,
    ),
    "mini_httpd": lister(
        "/tides/", '<h4>Index of tides/</h4><pre>\n<a href=".">.  </a>  03Feb2026 16:05  4096\n<a href="..">..  </a>  03Feb2026 16:05  4096\n',
        '<a href="old%20maps">old maps  </a>  03Feb2026 16:05  4096\n', '<a href="{name}">{name}  </a>  03Feb2026 16:05  {size}\n',
        "</pre>", "/tides/old%20maps/", sizes=BYTES,
    ),
}  # fmt: skip
