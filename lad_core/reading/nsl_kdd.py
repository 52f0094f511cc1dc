"""NSL-KDD's files have no header. Its layout is recognised, so any part of it gets the same names."""

import pandas as pd

_RATES = "serror_rate srv_serror_rate rerror_rate srv_rerror_rate"
NAMES = f"""
    duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot num_failed_logins
    logged_in num_compromised root_shell su_attempted num_root num_file_creations num_shells num_access_files
    num_outbound_cmds is_host_login is_guest_login count srv_count {_RATES} same_srv_rate diff_srv_rate
    srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate
    dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate dst_host_srv_serror_rate
    dst_host_rerror_rate dst_host_srv_rerror_rate class difficulty
""".split()
CLASS, DIFFICULTY = 41, 42

_FAMILIES = {
    "normal": "normal",
    "denial of service": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm worm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "remote to local": "ftp_write guess_passwd httptunnel imap multihop named phf sendmail snmpgetattack "
    "snmpguess spy warezclient warezmaster xlock xsnoop",
    "user to root": "buffer_overflow loadmodule perl ps rootkit sqlattack xterm",
}


def has_layout(frame: pd.DataFrame) -> bool:
    if not CLASS <= frame.shape[1] <= DIFFICULTY + 1 or frame.empty:
        return False
    return set(frame.iloc[:100, 1]) <= {"tcp", "udp", "icmp"}


def families(classes: pd.Series) -> pd.Series:
    family = {attack: name for name, attacks in _FAMILIES.items() for attack in attacks.split()}
    return classes.map(lambda attack: family.get(str(attack).rstrip("."), "other"), na_action="ignore")
