#!/usr/bin/env bash
# A shop's hot list: by heat and then by sales, with a daily cap, expiry and metadata.
#
# Start a server with `make run`, then run this. PORT chooses the port. It replaces the keys
# example:shop and example:shop:trending, and touches no other.
set -euo pipefail

# Prints a command and its reply, and stops at an error.
run() {
  local word line='>'
  for word in "$@"; do
    if [[ $word == *' '* ]]; then line+=" '$word'"; else line+=" $word"; fi
  done
  echo "$line"
  redis-cli -e -p "${PORT:-6379}" -3 --json "$@"
}
say() { printf '\n# %s\n' "$*"; }

board=example:shop

say "Heat ranks first and sales break ties. A product gains at most 100 heat a day,"
echo "# and leaves the list after a week without a write."
run DEL $board
run RANK.CREATE $board FIELD heat CAP 100 PER DAY FIELD sales DECIMAL 2 MEMBERTTL 604800

say "A write adds heat and sales, and may carry what the page needs to show."
run RANK.INCR $board lamp 60 49.90 META 'Desk lamp'
run RANK.INCR $board rug 60 129.00 META 'Wool rug'
run RANK.INCR $board mug 30 8.50 META 'Enamel mug'

say "A flood of clicks gains only what is left of today's allowance."
run RANK.INCR $board mug FIELDS 1 heat 5000

say "A flash sale is listed for one second."
run RANK.SET $board voucher 500 0 META 'Flash voucher' EX 1

sleep 1.2
say "The voucher has gone by itself. One call gives the list with its names."
run RANK.TOP $board WITHMETA

say "Renaming a product moves nothing."
run RANK.SET $board lamp META 'Brass desk lamp'
run RANK.GET $board lamp WITHMETA WITHPERCENT

say "A trending list: a view counts for half as much after a day, with no job to run."
run DEL $board:trending
run RANK.CREATE $board:trending FIELD views HALFLIFE 86400 MEMBERTTL 604800
now=$(date +%s)
run RANK.INCR $board:trending rug 300 AT $(((now - 3 * 86400) * 1000))
run RANK.INCR $board:trending lamp 50
run RANK.TOP $board:trending
