#!/usr/bin/env bash
# Delivery riders: a weighted total, real rates, ranks by city and district, events that come twice,
# and a new formula tried on a copy.
#
# Start a server with `make run`, then run this. PORT chooses the port. It replaces the keys
# example:riders, example:riders:rates and example:riders:canary, and touches no other.
set -euo pipefail

# Prints a command and its reply, and stops at an error.
run() {
  echo "> $*"
  redis-cli -e -p "${PORT:-6379}" -3 --json "$@"
}
say() { printf '\n# %s\n' "$*"; }

board=example:riders

say "The total is 2 for a delivery, 0.5 for a kilometre and -15 for a complaint."
run DEL $board
run RANK.CREATE $board FIELD deliveries WEIGHT 2 FIELD km DECIMAL 1 WEIGHT 0.5 \
  FIELD complaints WEIGHT -15 GROUP city GROUP district

say "A rider's city and district are given once."
run RANK.SET $board ada 40 120.0 0 IN city porto IN district porto/bonfim
run RANK.SET $board ben 52 98.4 1 IN city porto IN district porto/foz
run RANK.SET $board cem 35 143.0 0 IN city porto IN district porto/bonfim
run RANK.SET $board dia 61 150.2 0 IN city braga IN district braga/centro

say "The queue delivers an event twice. Its ID makes it count once."
run RANK.INCR $board ben 1 6.2 ID trip-5521
run RANK.INCR $board ben 1 6.2 ID trip-5521

say "Numbered corrections arrive out of order. The older one is dropped."
run RANK.SET $board cem FIELDS 1 complaints 1 VERSION 12
run RANK.SET $board cem FIELDS 1 complaints 3 VERSION 11

say "The country, one city, and one rider's rank at every level."
run RANK.TOP $board
run RANK.TOP $board IN city porto
run RANK.GET $board cem WITHGROUPS

say "Rates are fairer than counts. The board computes them, once a rider has 20 deliveries."
run DEL $board:rates
run RANK.CREATE $board:rates FIELD deliveries WEIGHT 0.1 FIELD ontime WEIGHT 0 FIELD complaints WEIGHT 0 \
  FIELD punctuality RATIO ontime deliveries 3 ATLEAST 20 WEIGHT 100 \
  FIELD complaint_rate RATIO complaints deliveries 3 ATLEAST 20 ASC WEIGHT -200
run RANK.MINCR $board:rates 3 ada 40 39 0 ben 200 170 4 eli 3 3 0
run RANK.TOP $board:rates

say "Should volume count double? Try it on a copy, which is reordered in the background."
run COPY $board:rates $board:canary REPLACE
run RANK.ALTER $board:canary FIELD deliveries WEIGHT 0.2
while [[ $(run RANK.INFO $board:canary) == *'"rebuilding":1'* ]]; do sleep 0.1; done
run RANK.TOP $board:canary

say "Ben would overtake Ada. The real board is as it was, until it gets the same RANK.ALTER."
run RANK.TOP $board:rates 1
