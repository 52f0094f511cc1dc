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


def has_layout(frame: pd.DataFrame) -> bool:
    if not len(NAMES) - 2 <= frame.shape[1] <= len(NAMES) or frame.empty:  # the last two may be cut off
        return False
    return set(frame.iloc[:100, 1]) <= {"tcp", "udp", "icmp"}
