"""The words with which indexes head their columns and mark their rows, in the languages that listers ship in."""

# Cyrillic and Greek letters are meant here.
# ruff: noqa: RUF001

import re


def _any_case(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


#: A column's heading, or a label before a value. The name of the group that matched is the kind of column.
HEADING = _any_case(
    r"(?P<size>\b(?:file ?)?size|\b(?:bytes|length|taille|gr(?:ö|oe?)(?:ß|ss)e|dateigr\w+|tama[ñn]h?o|dimensione?|"
    r"grootte|storlek|størrelse|koko|rozmiar|velikost|veľkosť|méret|boyut|mărime|ukuran|размер|розмір|μέγεθος)\b|"
    r"大小|容量|サイズ|크기)|"
    r"(?P<count>\b(?:hits|downloads|downloaded|dls|views|count|clicks|links|téléchargements|descargas|zugriffe|"
    r"скачиваний|загрузок)\b|^(?:#|no\.?|nr\.?|id)$|点击|點擊|次数|次數)|"
    r"(?P<other_time>\b(?:created|creation|accessed|last access|last download|expires))|"
    r"(?P<time>\b(?:modifi|(?:file ?)?date|(?:file ?|m)?time|changed|updated|uploaded|datum|data\b|fecha|geändert|"
    r"änderung|gewijzigd|дата|измен|время)|时间|時間|日期|日時|날짜)|"
    r"(?P<name>\b(?:(?:file ?|datei|bestands)?(?:name|naam)|nom\b|nombre\b|nome\b|na[mv]n\b|nimi\b|nazwa|název|név\b|"
    r"имя|название)|^(?:files?|fichiers?|datei|archivo|arquivo|файл)$|名称|名稱|文件名|^文件$|檔名|名前|이름)"
)

_FOLDER = (
    r"dir|directory|(?:file )?folder|(?:inode/|text/|httpd/unix-|application/x-)directory|dossier|répertoire|ordner|"
    r"verzeichnis|carpeta|directorio|diret[oó]rio|cartella|katalog|mappa?|složka|kansio|klasör|папка|каталог|"
    r"директория|目录|目錄|文件夹|資料夾|フォルダー?|폴더"
)
#: The whole text of a cell, an icon or its description, where that says "directory".
FOLDER = _any_case(rf"[<\[(]? ?(?:{_FOLDER}|folder_(?:open|shared)|[📁📂🗀🗁🖿]\ufe0f?) ?[>\])]?")
#: The same within a class or an icon's file name.
FOLDER_TOKEN = _any_case(r"(?<![a-z])(?:is|icon|img|sub)?(?:dir|directory|folder)(?:icon|open|closed)?(?![a-z])")
#: Beside such a token, these words make it a mark of something else.
NOT_FOLDER_TOKEN = _any_case(r"list|table|view|contain|wrap|content|head|sort|flex|zip|no[nt]?[-_]|parent|[-_]up|path")
#: What an icon leaves in a link's text, before the name.
ICON = _any_case(rf"[<\[(][\w ]{{0,12}}[>\])]|{_FOLDER}|file|[a-z]+(?:_[a-z]+)+|[^\w\s./]{{1,3}}")

PARENT = _any_case(
    r"(?:arrow_\w+ ?)?\W{0,4}(?:\.\./?|(?:\.\./?\W{1,3})?(?:(?:(?:go |up |back )?to )?(?:the )?"
    r"(?:parent|higher level|previous(?= dir| folder))(?: dir(?:ectory)?| folder)?|(?:go )?up(?: (?:one|a) \w+)?|"
    r"(?:one )?(?:level|folder|directory) up|(?:répertoire|dossier) parent|übergeordnete[rs] \w+|"
    r"(?:directorio|carpeta|diretório|pasta|cartella) (?:superiore?|padre|pai)|"
    r"родительск\w+ \w+|наверх|вверх|(?:返回)?上一?[级層层]\w{0,3}|父目录))\W{0,4}"
)
#: A caption over the directories, where those have a list of their own, and one over the files.
FOLDERS = _any_case(r"\W*(?:sub-?)?(?:directories|folders|dirs|dossiers|répertoires|verzeichnisse|carpetas|папки)\W*")
FILES = _any_case(r"\W*(?:files|fichiers|dateien|archivos|файлы)\W*")
#: Controls that a script handles, and that are no rows.
CONTROL = _any_case(
    r"\W*$|\W*(?:back|top|select|(?:un)?check|all|none|close|print|show|hide|refresh|upload|download)\b"
)
SUMMARY = _any_case(r"\b(?:total\w*|files|folders|generated|updated|gesamt|fichiers|dateien|всего)\b|总|總")

UNIT = r"(?:[kmgtp](?:i?b(?:ytes?)?|i?o|i|t)?|(?:kilo|mega|giga|tera)?bytes?|b|o|octets?|[кмгт]и?б|б|байт\w?|字节)"
#: How the names of months start, where that is not as in English.
MONTHS = {
    "jan": "janv|januar|ene|gen|янв|sty",
    "feb": "f[ée]v|februar|febr|febb|фев|lut",
    "mar": "m[äa]r[szçc]|mär|mrz|mrt|maart|мар",
    "apr": "avr|abr|aprile|апр|kwi",
    "may": "mai|mei|mayo|mag|maj|ма[йя]",
    "jun": "juin|jun[ih]|giu|июн|cze",
    "jul": "juil|jul[ih]|lug|июл|lip",
    "aug": "ao[uû]|agos?|augustus|авг|sie",
    "sep": "septi?embre|set|сен|wrz",
    "oct": "okt|octobre|octubre|ott|out|окт|paź",
    "nov": "novi?embr|ноя|lis",
    "dec": "déc|dez|dic|дек|gru",
}

#: Query parameters that name a directory, that name a file, and that never lead to either.
DIRECTORY_KEY = _any_case(r"\w*(?:dir|directory|folder|dossier|ordner|carpeta)(?:_?(?:name|path))?|cd|rep|prefix")
FILE_KEY = _any_case(r"(?:get|download)?_?(?:file|fichier|datei|archivo)(?:_?(?:name|path))?|download|dl|get|view")
OTHER_KEY = _any_case(
    r"sort\w*|order\w*|lang\w*|locale|theme|skin|style|tags?|search|action|do|mode|md5|sha\d*|hash|info|zip|\w*thumb\w*"
)
#: With a number as their value, these are a pager's.
PAGING_KEY = _any_case(r"page\w*|pg|seite|pagina|offset|start|skip|from")
#: A link that would change the site is never followed.
CHANGES_SITE = _any_case(r"[?&;](?:(?:action|do|op|cmd|a)=)?(?:del(?:ete)?|remove|rm|rename|edit|copy|move|chmod)\b")

_EXTENSION = re.compile(r"[^.]\.(?:[a-z][a-z0-9]{0,4}|[A-Z][A-Z0-9]{1,2}|7z|3gp|torrent|AppImage|sha\d+)$")
PAGE_EXTENSION = _any_case(r"\.(?:[sxp]?html?|php\d?|aspx?|jsp|cgi|cfm)$")


def has_extension(name: str) -> bool:
    """Whether a name looks like a file's. "v1.2" does not."""
    return bool(_EXTENSION.search(name))
