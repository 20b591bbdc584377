//! The options that libpq and the managed services put in a URL.

use std::{fs, os::unix::fs::PermissionsExt};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::support::{
    postgres_server::{Server, chown_to_server, shared, write_certificate},
    *,
};

only!(Postgres, because = "these tests are about PostgreSQL itself");

#[apply(test!)]
fn the_options_of_managed_services_are_taken_and_a_misspelt_one_is_named() {
    let (world, url) = (World::new(), shared().new_log().replace("sslmode=disable&", ""));
    let with = |options| world.agent("req").env("BATONLOG_STORE", format!("{url}&{options}"));
    for options in [
        "sslmode=require&pgbouncer=true&connection_limit=1&pool_timeout=0",
        "sslmode=require&supa=base-pooler.x&workaround=supabase-pooler.vercel",
        "sslmode=require&channel_binding=prefer&options=-c%20statement_timeout%3D0&connect_timeout=15",
        "ssl=true",
        "sslmode=no-verify&uselibpqcompat=true",
        "sslsni=1&gssencmode=disable&client_encoding=utf8&keepalives_count=3&target_session_attrs=primary",
    ] {
        with(options).create("");
    }
    for (options, said) in [
        ("shema=shop", "the option 'shema'"),
        ("gssencmode=require", "the option 'gssencmode=require'"),
        ("sslcert=only.pem", "both sslcert and sslkey"),
    ] {
        assert_has(&with(options).fails("task list", 1, "invalid_input")["error"], said);
    }
    // This server asks for no password, which is what the option exists to refuse.
    assert_has(
        with("require_auth=scram-sha-256").run("task list").exits(1).stderr,
        "channel binding",
    );
}

#[apply(test!)]
fn verify_ca_checks_the_authority_and_not_the_name() {
    let (world, server) = (World::new(), shared());
    write_certificate(&world.root.join("other.pem"), &world.root.join("other.key"));
    let with =
        |mode| world.agent("req").env("BATONLOG_STORE", server.new_log().replace("disable", mode));
    let trusted = server.dir.join("server.crt");
    with("verify-ca").env("PGSSLROOTCERT", &trusted).create("");
    for (mode, root) in [("verify-ca", world.root.join("other.pem")), ("verify-full", trusted)] {
        assert_has(
            with(mode).env("PGSSLROOTCERT", root).run("task list").exits(1).stderr,
            "certificate",
        );
    }
}

#[apply(test!)]
fn a_client_certificate_signs_in_and_direct_tls_works_where_the_server_has_it() {
    let (world, server) = (World::new(), Server::new());
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let (mut client, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    client.distinguished_name.push(DnType::CommonName, "holder");
    let req = world.agent("req");
    req.write("client.pem", client.signed_by(&key, &authority).unwrap().pem());
    req.write("client.key", key.serialize_pem());
    let (roots, rules) = (server.dir.join("clients.pem"), server.dir.join("pg_hba.conf"));
    fs::write(&roots, authority.pem()).unwrap();
    fs::set_permissions(&roots, fs::Permissions::from_mode(0o600)).unwrap();
    chown_to_server(&roots);
    fs::write(&rules, "hostssl all holder all cert\nhost all baton all trust\n").unwrap();
    for sql in [
        "CREATE ROLE holder LOGIN SUPERUSER",
        "ALTER SYSTEM SET ssl_ca_file = 'clients.pem'",
        "SELECT pg_reload_conf()",
    ] {
        server.sql(sql).unwrap();
    }
    eventually("the server has reloaded", || {
        server.sql("SHOW ssl_ca_file").unwrap() == "clients.pem"
    });

    let url = server.new_log().replace("disable", "require").replace("baton@", "holder@");
    let with = |options: &str| req.env("BATONLOG_STORE", format!("{url}{options}"));
    with("").fails("task list", 1, "unauthorized");
    with("&sslcert=client.pem&sslkey=client.key").create("");
    let direct =
        with("&sslnegotiation=direct").env("PGSSLCERT", "client.pem").env("PGSSLKEY", "client.key");
    direct.run("task get 1").exits(if server.major_version() >= 17 { 0 } else { 1 });
}
