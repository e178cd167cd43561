//! Tables of results give a board that ranks as they do.

use crate::support::{World, assert_has, text};

/// Imports each file with its flags into a new board, and checks the rows.
fn assert_rows(cases: &[(&str, &str, &str)]) {
    let world = World::new();
    for (index, (file, flags, rows)) in cases.iter().enumerate() {
        world.file("in", file);
        assert_has(&world.ok(&format!("import lb{index} in {flags}")), "; it is ranked by ");
        assert_eq!(world.scores(&format!("lb{index}")), *rows, "{file}");
    }
}

#[test]
fn a_new_board_agrees_with_the_rank_column() {
    assert_rows(&[
        // The file's order of columns stands where it agrees.
        (
            "Rk,Nation,Gold,Silver,Total\n1,Aland,3,0,3\n2,Bree,2,5,7\n3,Cor,2,1,3\n",
            "",
            "Aland=3/0/3 Bree=2/5/7 Cor=2/1/3",
        ),
        ("Pos,Club,P,GD,Pts\n1,Owls,7,-1,15\n2,Elks,8,9,12\n3,Rams,7,4,12\n", "", "Owls=15/-1 Elks=12/9 Rams=12/4"),
        ("place,name,solved,penalty\n1,a,5,900\n2,b,4,100\n3,c,4,300\n", "", "a=5/900 b=4/100 c=4/300"),
        ("Place,Name,Age,Time\n1st,a,41,2:09:37\n2nd,b,25,2:10:02\n3rd,c,33,2:31:00\n", "", "a=7777 b=7802 c=9060"),
        ("Pos,No,Driver,Car,Best\n1,44,a,Red,58.5\n2,7,b,Red,\"1:00.25\"\n", "", "a=58.50 b=60.25"),
        ("pos,golfer,to par\n1,a,-3\nT2,b,E\nT2,c,E\n4,d,+5\n", "", "a=-3 b=0 c=0 d=5"),
        ("rank,name,strokes\n1,a,68\n2,b,71\n", "--score strokes", "a=68 b=71"),
        // Ties follow the ranks, in whatever order the rows are.
        ("name,rank,score\na,3,5\nb,1,9\nc,2,5\n", "", "b=9 c=5 a=5"),
    ]);
}

#[test]
fn a_rank_or_an_id_is_no_field_whatever_it_is_called() {
    assert_rows(&[
        ("name,Sijoitus,virheet\na,1,0\nb,2,4\nc,3,8\n", "", "a=0 b=4 c=8"),
        ("name,FideID,rating\na,7,2400\nb,9,2300\n", "", "a=2400 b=2300"),
        ("name,jäsen,score\na,100007,3\nb,900001,2\nc,500000,1\n", "", "a=3 b=2 c=1"),
        ("World Rank,name,Previous Rank,Ranking Points\n1,a,4,90\n2,b,1,80\n", "", "a=90 b=80"),
        // Neither a row's number nor a small score is a rank.
        ("No,name,score\n1,a,10\n2,b,20\n3,c,30\n", "", "c=30 b=20 a=10"),
        ("name,wins,losses\na,1,9\nb,2,8\nc,3,7\n", "", "c=3/7 b=2/8 a=1/9"),
    ]);
}

#[test]
fn the_member_and_the_score_are_found_among_other_columns() {
    assert_rows(&[
        ("Spring cup;;\n\nRang;Verein;Punkte\n1.;Nord;7,5\n2.;Süd;3\n", "", "Nord=7.5 Süd=3.0"),
        ("Pos,Team,Points,Remarks\n1,Owls,9,promoted\n2,Elks,4,stays up\n", "", "Owls=9 Elks=4"),
        ("Team,Rider,Points\nRed,a,9\nBlue,b,4\n", "", "a=9 b=4"),
        ("name,last_score,score,bonus\na,,7,x\nb,3,9,1\nc,4,8,2\n", "", "b=9 c=8 a=7"),
        ("name,start,win %,score\na,9:30,80%,1\nb,9:10,20%,2\n", "", "b=2 a=1"),
        ("name,share\na,9.5%\nb,41.5%\n", "", "b=41.5 a=9.5"),
        ("name,takings,weight\na,£999.50,80\nb,\"£1,200\",70\n", "", "b=1200.00/70 a=999.50/80"),
        ("name,time\na,1:10\nb,0:59\n", "", "b=59 a=70"),
        ("name,time\na,1:10\nb,0:59\n", "--higher-is-better", "a=70 b=59"),
        ("name,faults\na,4\nb,0\n", "--lower-is-better", "b=0 a=4"),
        ("name,wins,faults\na,1,4\nb,1,0\n", "--lower-is-better=Faults", "b=1/0 a=1/4"),
    ]);
}

#[test]
fn without_ranks_a_doubtful_choice_is_mentioned_or_refused() {
    let world = World::new();
    world.file("in", "Name,Age,Time\na,31,2:05:54\nb,26,2:01:04\n");
    assert_has(
        &text(&world.run("import lb in").stderr),
        "\"Age\" comes first and so decides the order; --field \"Time\"",
    );
    world.file("in", "Handle,Team,Points\na,Red,9\nb,Blue,4\n");
    assert_has(&world.refused("import other in"), "the members could be in \"Handle\" or \"Team\"");
}

#[test]
fn ranks_that_no_column_explains_are_refused_unless_the_score_is_named() {
    let mut world = World::new();
    world.file("in", "rank,name,games,score\n1,a,9,5\n2,b,9,7\n3,c,9,6\n4,d,8,1\n");
    assert_has(
        &world.refused("import lb in"),
        "agrees with the ranks in column 1 (\"rank\"); name the score with --field",
    );
    let output = world.run("import lb in --field score");
    assert_has(&text(&output.stderr), "the board's order is not that of column 1");
    assert_has(&text(&output.stdout), "ranked by score (highest first)");
    assert_has(&world.refused("import lb in --lower-is-better"), "higher is better in the board's field");
    assert_has(&world.refused("import new in --field score --lower-is-better=gmaes"), "is no field");
    world.redis.ok("RANK.CREATE made");
    world.ok("import made in");
}

#[test]
fn every_row_of_a_long_file_is_held_to_its_rank() {
    let world = World::new();
    // `games` agrees too, until far into the file.
    let row = |n: u32| format!("{n},m{n},{},{}\n", if n == 1500 { 9999 } else { 5000 - n }, n * 2);
    let mut rows: Vec<_> = (1..=2000).map(row).collect();
    for board in ["sorted", "reversed"] {
        world.file("in", format!("rank,name,games,faults\n{}", rows.concat()));
        assert_has(&world.ok(&format!("import {board} in")), "ranked by faults (lowest first)\n");
        rows.reverse();
    }
}

#[test]
fn rows_without_a_score_are_left_out_only_when_asked_and_are_counted() {
    let world = World::new();
    for (index, (file, rows)) in [
        ("name,age,score\na,30,2\nb,9,DNF\nc,20,1\nd,50,\n", "a=30/2 c=20/1"),
        ("pos,name,time\n1,a,1:00\n2,c,1:01\nDNF,b,-\n3,d,+1 lap\n", "a=60 c=61"),
        ("pos,name,strokes\n1,a,280\n2,c,284\nCUT,b,150\nWD,d,77\n", "a=280 c=284"),
    ]
    .into_iter()
    .enumerate()
    {
        world.file("in", file);
        assert_has(&world.refused(&format!("import lb{index} in")), "--skip-unscored");
        let facts = world.json(&format!("import lb{index} in --skip-unscored"));
        assert_eq!([&facts["rows"], &facts["skipped"]], [2, 2], "{file}");
        assert_eq!(world.scores(&format!("lb{index}")), rows);
    }
    world.file("in", "name,score,bonus\na,2,\nb,1,5\n");
    assert_has(&text(&world.run("import stray in").stderr), "(\"bonus\") is not imported, and has no number on line 2");
}
