#!/usr/bin/env bash
# A game: daily and weekly boards, the players around you, friends, and the end of a season.
#
# Start a server with `make run`, then run this. PORT chooses the port. It replaces the key
# example:game and touches no other.
set -euo pipefail

# Prints a command and its reply, and stops at an error.
run() {
  echo "> $*"
  redis-cli -e -p "${PORT:-6379}" -3 --json "$@"
}
say() { printf '\n# %s\n' "$*"; }

board=example:game

say "One board holds the season, each day and each week. Days turn at midnight in Lisbon."
run DEL $board
run RANK.CREATE $board PERIOD DAY KEEP 7 PERIOD WEEK KEEP 4 TZ Europe/Lisbon

say "Earlier points go to the season alone."
run RANK.MSET $board 5 mira 900 otto 750 pia 600 quin 450 rui 300 VIEW all

say "A match is one write, which feeds all three and replies with the new rank."
run RANK.INCR $board rui 320
run RANK.INCR $board quin 40
run RANK.INCR $board sol 150

say "The season's top three, and today's board."
run RANK.TOP $board 3
run RANK.TOP $board VIEW day

say "One player above and one below pia."
run RANK.NEAR $board pia 1

say "Sol among friends, numbered from 1."
run RANK.AMONG $board 3 sol otto quin RELATIVE

say "End the season: freeze the standings and empty the board, in one step."
run RANK.SNAPSHOT $board season-1 RESET
run RANK.INCR $board pia 25

say "The new season, with each player's final rank in the last."
run RANK.TOP $board SINCE season-1
run RANK.HISTORY $board mira
