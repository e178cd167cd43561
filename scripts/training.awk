# Prints the commands from which `make tuned` learns which of the module's code is hot.
#
# It aims at the mix of a busy server: mostly writes to known members, on every kind of board, with reads between
# them. Whatever it never reaches is compiled as if it were rare, so a new feature belongs here too.
#
#   awk -v part=fill|play|close -f scripts/training.awk

function pick(count) { return int(rand() * count) }

# Every third board has names as long as a UUID.
function member(board, number) {
  return board % 3 == 2 ? sprintf("%08x-41d4-a716-4466-%012d", number * 7919, number) : "p" (number * 7919)
}

function anyone(board) { return member(board, pick(size[board])) }

# A few large amounts among many small ones.
function amount() { return int(10 / (1.001 - rand())) + pick(60) }

function values(board,    text, field) {
  text = amount() (has[board] ~ /decimal/ ? "." pick(100) : "")
  for (field = 2; field <= fields[board]; field++) text = text " " pick(9)
  return text
}

# What follows the key in RANK.INCR.
function event(board, number,    text) {
  text = member(board, number) " " values(board)
  if (has[board] ~ /groups/) text = text " IN region r" (number % 40) " IN team t" ((number + !pick(200)) % 700)
  if (has[board] ~ /id/ && pick(4)) text = text " ID " part "-event-" (++events)
  if (has[board] ~ /meta/ && !pick(4)) text = text " META level-" pick(50)
  return text
}

function feed(board, first,    text, count, row, one, words) {
  count = first < 0 ? 20 + pick(200) : 100
  for (row = 0; row < count; row++) {
    one = "INCR " event(board, first < 0 ? pick(size[board]) : first + row)
    text = text " " split(one, words, " ") " " one
  }
  print "RANK.FEED", key[board], "SOURCE", part, position[board] + 0, ++position[board], count text
}

function batch(board,    text, row) {
  for (row = 0; row < 100; row++) text = text " " anyone(board) " " values(board)
  print (has[board] ~ /set/ && pick(2) ? "RANK.MSET" : "RANK.MINCR"), key[board], 100 text
}

function write(board,    kind, line) {
  kind = pick(1000)
  if (kind < 6) feed(board, -1)
  else if (kind < 8) batch(board)
  else if (kind < 28) print "RANK.REM", key[board], anyone(board)
  else if (kind < 32) print (pick(2) ? "RANK.HIDE" : "RANK.UNHIDE"), key[board], anyone(board)
  else if (kind < 34) print "RANK.MREM", key[board], 2, anyone(board), anyone(board)
  else if (kind < 250 && has[board] ~ /set/) print "RANK.SET", key[board], anyone(board), values(board), (pick(2) ? "BEST" : "")
  else print (line = "RANK.INCR " key[board] " " event(board, pick(size[board])))
  if (line != "" && !pick(50)) print line
}

function read(board,    kind, options) {
  kind = pick(100)
  if (has[board] ~ /groups/ && !pick(3)) options = "IN region r" pick(40)
  if (has[board] ~ /day/ && !pick(3)) options = options " VIEW day"
  if (!pick(6)) options = options " JSON"
  if (kind < 2) print "RANK.COUNT", key[board], pick(100), 100 + pick(100), options
  else if (kind < 4) print "RANK.PLACE", key[board], values(board), options
  if (!pick(6)) options = options (pick(2) ? " WITHMETA WITHTIME WITHPOSITION" : " WITHPERCENT WITHVERSION WITHTTL WITHGROUPS")
  if (kind < 50) print "RANK.GET", key[board], anyone(board), options
  else if (kind < 70) print "RANK.NEAR", key[board], anyone(board), 5, options
  else if (kind < 80) print "RANK.TOP", key[board], (pick(2) ? 10 : 100), options
  else if (kind < 88) print "RANK.TOP", key[board], 20, "OFFSET", pick(size[board]), options
  else if (kind < 91) print "RANK.PAGE", key[board], "OF", anyone(board), 25, options
  else if (kind < 94) print "RANK.AMONG", key[board], 3, anyone(board), anyone(board), anyone(board), options
  else if (kind < 95) print "RANK.BYSCORE", key[board], pick(100), 100 + pick(100), "LIMIT 0 20", options
  else if (kind < 96) print "RANK.SAMPLE", key[board], 20, options
  else if (kind < 97) print "RANK.SCAN", key[board], 0, "COUNT 100", options
  else if (kind < 99) print "RANK.TOPSHARDS 4 shard0 shard1 shard2 shard3 50"
  else print "RANK.NEARSHARDS 4 shard0 shard1 shard2 shard3", "s" pick(4000), 5
}

# What operators and their tools send now and then.
function administer(board, run) {
  print "RANK.INFO", key[board]
  print "RANK.VIEWS", key[board]
  print "RANK.HISTORY", key[board], anyone(board)
  print "RANK.PURGE", key[board], anyone(board)
  print "RANK.RENAME", key[board], anyone(board), "renamed" run
  print "RANK.TOP clans 20 BY team"
}

function define(name, members, field_count, traits, definition) {
  key[++boards] = name
  size[boards] = members
  fields[boards] = field_count
  has[boards] = traits
  if (part == "fill") print "RANK.CREATE", name, definition
}

function fill(    board, number) {
  for (board = 1; board <= boards; board++) {
    for (number = 0; number < size[board]; number += 100) feed(board, number)
  }
  for (number = 0; number < 4000; number++) print "RANK.SET shard" (number % 4), "s" number, amount()
}

# Commands come in runs on one board, over both protocols.
function play(    run, board, command) {
  for (run = 0; run < 1500; run++) {
    board = 1 + (pick(4) ? pick(boards) : 0)
    if (run % 50 == 0) print "HELLO", 2 + pick(2)
    if (run % 150 == 0) print "RANK.SNAPSHOT", key[board], "run" run
    if (run % 5 == 0) administer(board, run)
    for (command = 0; command < 400; command++) if (pick(4)) write(board); else read(board)
    for (command = 0; command < 10; command++) print "RANK.INCR league" pick(500), "s" pick(30), amount()
  }
}

# These leave work for the background, as does the turn of the day that follows.
function close_season() {
  print "RANK.ALTER fleet FIELD jobs WEIGHT 12"
  print "RANK.TRIM race 1000"
  print "RANK.SNAPSHOT game season RESET"
  print "RANK.INCR game", member(1, 1), "5 VIEW season AMEND"
}

BEGIN {
  srand(part == "play")
  define("game", 150000, 1, "set meta", "")
  define("quiz", 80000, 1, "id", "")
  define("cup", 80000, 2, "set", "FIELD goals FIELD assists TIES SHARED")
  define("store", 80000, 2, "id", "FIELD spent CAP 5000 PER DAY FIELD visits MEMBERTTL 90000")
  define("fleet", 80000, 2, "id groups", "FIELD jobs WEIGHT 5 FIELD tips WEIGHT 2 GROUP region GROUP team")
  define("clans", 30000, 1, "groups decimal", "FIELD gold DECIMAL 2 GROUP region GROUP team TOTALS")
  define("daily", 30000, 1, "id day", "PERIOD DAY KEEP 3 TOP 1000 PERIOD WEEK")
  define("rates", 30000, 2, "day", "FIELD games WEIGHT 1 FIELD wins WEIGHT 0 FIELD rate RATIO wins games 2 WEIGHT 50 PERIOD DAY")
  define("lately", 30000, 1, "", "ROLLING 2 DAY")
  define("trend", 30000, 1, "decimal", "FIELD heat HALFLIFE 3600")
  define("race", 30000, 1, "set decimal", "FIELD time FLOAT ASC TIES DENSE")
  if (part == "fill") fill()
  if (part == "play") play()
  if (part == "close") close_season()
}
