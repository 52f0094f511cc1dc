"""What NSL-KDD's last two columns mean. The reader recognises its layout, and knows no more."""

import pandas as pd

from lad_core.reading import nsl_kdd
from lad_core.reading.kinds import as_category
from lad_core.reading.table import Table

CLASS, DIFFICULTY = 41, 42  # positions

_FAMILIES = {
    "normal": "normal",
    "denial of service": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm worm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "remote to local": "ftp_write guess_passwd httptunnel imap multihop named phf sendmail snmpgetattack "
    "snmpguess spy warezclient warezmaster xlock xsnoop",
    "user to root": "buffer_overflow loadmodule perl ps rootkit sqlattack xterm",
}


def add_families(table: Table) -> None:
    if name := _column(table, CLASS):
        family = {attack: name for name, attacks in _FAMILIES.items() for attack in attacks.split()}
        attacks: pd.Series = table.frame[name]
        families = attacks.map(
            lambda attack: family.get(str(attack).rstrip("."), "other"), na_action="ignore"
        )
        table.add_column("attack_family", as_category(families), "it groups the attacks that the label names")


def not_features(table: Table) -> dict[str, str]:
    name = _column(table, DIFFICULTY)
    return {name: "it is NSL-KDD's difficulty score, which was derived from the label"} if name else {}


def _column(table: Table, position: int) -> str | None:
    own = table.frame.drop(columns=table.added)
    return own.columns[position] if nsl_kdd.has_layout(own) and own.shape[1] > position else None
