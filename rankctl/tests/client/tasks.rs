//! The async client under a runtime, and the blocking one within it.

use crate::rig::{self, SIXTEEN};
use futures_util::TryStreamExt;
use rankboard_client::{Bulk, Client, Cursor, Definition, Query, Reach, Snapshot, Write};
use testkit::Server;
use tokio::runtime::Builder;

#[test]
fn many_tasks_share_a_bounded_number_of_connections() {
    let server = Server::start();
    Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap().block_on(async {
        let client = Client::connect(&format!("{}?timeout=600", server.url())).await.unwrap();
        let board = client.create("lb", SIXTEEN, &Definition::new()).await.unwrap();
        let task = |n| {
            let board = board.clone();
            tokio::spawn(async move {
                let member = format!("m{}", n % 50);
                board.write(&Write::incr(&member, [1])).await.unwrap();
                assert_eq!(board.get(&member, &Query::new()).await.unwrap().unwrap().member, member.as_bytes());
            })
        };
        for task in (0..300).map(task).collect::<Vec<_>>() {
            task.await.unwrap();
        }
        let rows: Vec<_> = board.rows(&Query::new()).into_stream().try_collect().await.unwrap();
        assert!(rows.len() == 50 && rows.iter().all(|row| row.score == ["6"]), "{rows:?}");
        let connections = server.client().info_number("clients", "connected_clients");
        assert!((3..=34).contains(&connections), "{connections}");

        // Every kind of request can move between threads.
        let others = tokio::spawn(async move {
            let (board, query) = (client.create("lb", SIXTEEN, &Definition::new()).await?, Query::new());
            board.feeder::<u64>("log").await?.send(0, 1, &[(1, Write::incr("ann", [1]))]).await?;
            board.feed(&[Write::remove("m1")]).await.remove(0)?;
            board.write_bulk(&Bulk::remove(["m2"])).await.remove(0)?;
            board.hide("m3", Reach::Open).await?;
            board.snapshot(&Snapshot::new("now")).await?;
            board.history("ann", None).await?;
            board.among(&["ann"], &query).await?;
            board.by_score("0", "9", 0, 1, &query).await?;
            board.sample(1, &query).await?;
            board.scan(Cursor::default(), 1, &query).await?;
            board.page_of("ann", 5, &query).await?;
            board.place([1], &query).await
        });
        assert_eq!(others.await.unwrap(), Ok(49));
    });
}

#[test]
fn the_blocking_client_works_within_a_runtime() {
    let server = Server::start();
    let count = Builder::new_current_thread().build().unwrap().block_on(async {
        let board = rig::create(&server.url(), SIXTEEN, "");
        (0..200).for_each(|_| rig::add_members(&board, 3));
        board.count(&Query::new())
    });
    assert_eq!(count, Ok(3));
}
