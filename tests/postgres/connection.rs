//! Passwords and TLS.

use crate::support::{
    postgres_server::{Server, lasting_port, shared, write_certificate},
    *,
};

only!(Postgres, because = "these tests are about PostgreSQL itself");

#[apply(test!)]
fn a_password_is_never_printed_and_tls_is_checked_when_asked() {
    let (world, server) = (World::new(), shared());
    server.sql("CREATE ROLE locked LOGIN PASSWORD 's3cret/@?x'; CREATE SCHEMA barred; CREATE SCHEMA own AUTHORIZATION locked").unwrap();
    write_certificate(&world.root.join("other.pem"), &world.root.join("other.key"));
    let (place, trusted) =
        (format!("localhost:{}/postgres?schema=own", server.port), server.dir.join("server.crt"));
    let create = "task create --to-agent a --goal g --done d";
    for (url, exit, said) in [
        (
            format!("locked:s3cret/@%3Fx@{place}&sslmode=require"),
            0,
            "--store 'postgres://locked@localhost",
        ),
        (
            format!(
                "locked@{place}&password=s3cret/@?x&sslmode=verify-full&sslrootcert={}",
                trusted.display()
            ),
            0,
            "verify-full",
        ),
        (
            format!("locked:s3cret%2F%40%3Fx@{place}&sslmode=verify-full&sslrootcert=other.pem"),
            1,
            "certificate",
        ),
        (format!("locked:s3cret-wrong@{place}"), 1, "password authentication failed"),
        (format!("locked:s3cret%2F%40%3Fx@{place}&schema=barred"), 1, "GRANT USAGE"),
        (format!("locked@{place}"), 1, "PGPASSWORD"),
        (format!("locked:a?s3cret=x@{place}"), 1, "cannot be read"),
        (
            format!("locked:s3cret@127.0.0.1:{}/postgres", lasting_port()),
            1,
            "Check that the server runs",
        ),
    ] {
        let shell = world.agent("req").env("BATONLOG_STORE", format!("postgres://{url}"));
        let outputs = [
            shell.run(create).exits(exit),
            shell.run("doctor"),
            shell.run("setup claude --dry-run"),
        ];
        let printed: String =
            outputs.iter().map(|output| format!("{}{}", output.stdout, output.stderr)).collect();
        assert!(printed.contains(said) && !printed.contains("s3cret"), "{url}: {printed}");
    }
    let pasted = format!("task get 1 --store postgres://locked@{place}");
    world
        .agent("req")
        .env("BATONLOG_STORE", format!("postgres://locked:s3cret%2F%40%3Fx@{place}"))
        .ok(&pasted);
    world
        .agent("req")
        .env("PGPASSWORD", "s3cret/@?x")
        .ok(&format!("task get 1 --store postgres://locked@{place}"));
}

#[apply(test!)]
#[needs(Openssl)]
fn a_server_with_a_version_1_certificate_works() {
    let (world, server) = (World::new(), Server::new());
    let req =
        world.agent("req").env("BATONLOG_STORE", server.new_log().replace("disable", "require"));
    assert!(make_version_1_certificate(&server.dir));
    for version in ["TLSv1.2", "TLSv1.3"] {
        server.sql(&format!("ALTER SYSTEM SET ssl_max_protocol_version = '{version}'")).unwrap();
        server.sql("SELECT pg_reload_conf()").unwrap();
        let used = "SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        eventually("the server has reloaded", || server.sql(used).unwrap() == version);
        req.create("");
    }
}
