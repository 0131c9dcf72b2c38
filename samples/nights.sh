# shellcheck shell=sh disable=SC2034
# What the two scripts named `regenerate` share.

YESTERDAY='BUG_DOUBLE_GRANT BUG_WRONG_TAG BUG_SHORT_LEN'
TONIGHT='BUG_DOUBLE_GRANT BUG_WRONG_TAG BUG_NO_RESET BUG_CREDIT_LEAK BUG_BYTE_LANE'

# hash_rtl SAMPLES BUGS
hash_rtl() {
    { cat "$1"/rtl/*.sv && echo "$2"; } | sha1sum | cut -c1-12
}

# Compresses the sidecar and any waveform in this folder.
pack() {
    gzip -9n run.jsonl
    if [ -e dump.vcd ]; then
        # The date would differ from one regeneration to the next.
        sed -i '/^.date/,/^.end/d' dump.vcd
        gzip -9n dump.vcd
    fi
}
