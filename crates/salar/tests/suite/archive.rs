//! What `archive.extracted` does beyond Salt, and what it refuses.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, symlink};

use serde_json::{Value, json};
use tar::EntryType::{self, Directory, Fifo, Link, Regular, Symlink};

use crate::scratch::{Ran, Scratch, is_root};

/// Each member is a kind, a name, and its content or target. Names are not checked.
fn tar(scratch: &Scratch, members: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (kind, name, text) in members {
        let (name, text) = (scratch.expand(name), scratch.expand(text));
        let content = if *kind == Regular { text.as_bytes() } else { b"" };
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if *kind != Regular {
            header.set_link_name_literal(&text).unwrap();
        }
        header.set_entry_type(*kind);
        header.set_mode(if name.ends_with("setuid") { 0o4755 } else { 0o755 });
        header.set_uid(4321);
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content).unwrap();
    }
    builder.into_inner().unwrap()
}

/// A scratch folder with `root/outside/file`, which no archive may touch, and an archive `a.tar`.
fn with_archive(members: &[(EntryType, &str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("root/outside/file", "mine").write_bytes("a.tar", &tar(&scratch, members));
    fs::create_dir_all(scratch.path("root/in/app")).unwrap();
    scratch
}

fn extract(scratch: &Scratch, source: &str, arguments: &str) -> Ran {
    let state = format!("archive.extracted @ROOT@/in source=@BASE@/{source} {arguments}");
    let ran = scratch.call(&format!("--out json state.single {state}"));
    assert_eq!(scratch.read("root/outside/file"), "mine");
    assert_eq!(fs::read_dir(scratch.path("root/outside")).unwrap().count(), 1);
    ran
}

fn changes(ran: &Ran) -> Value {
    ran.exits(0).state("@ROOT@/in")["changes"].clone()
}

#[test]
fn an_unsafe_archive_is_refused_before_anything_is_written() {
    let refused: [(&[_], _); 8] = [
        (&[(Regular, "@ROOT@/outside/file", "x")], "could lead outside"),
        (&[(Regular, "app/../../outside/file", "x")], "could lead outside"),
        (&[(Link, "app/h", "@ROOT@/outside/file")], "could lead outside"),
        (&[(Link, "app/h", "../outside/file")], "could lead outside"),
        (&[(Symlink, "app/l", "@ROOT@/outside"), (Regular, "./app/l/file", "x")], "its own link"),
        (&[(Symlink, "app/l", "../../outside"), (Link, "app/h", "app/l/file")], "its own link"),
        (&[(Directory, "app/l/", ""), (Symlink, "app/l", "@ROOT@/outside")], "its own link"),
        (&[(Fifo, "app/pipe", "")], "named pipe"),
    ];
    for (members, reason) in refused {
        let scratch = with_archive(&[&[(Regular, "app/first", "x")], members].concat());
        extract(&scratch, "a.tar", "").exits(1).says(reason);
        assert!(!scratch.path("root/in/app/first").exists(), "{members:?}");
    }
}

#[test]
fn links_in_the_archive_are_not_written_through() {
    let link = (Symlink, "app/l", "@ROOT@/outside/file");
    let scratch = with_archive(&[link, (Regular, "app/l", "x")]);
    extract(&scratch, "a.tar", "").exits(0);

    let link = (Symlink, "app/l", "@ROOT@/outside");
    let scratch = with_archive(&[link, (Link, "app/h", "app/l"), (Regular, "app/h/new", "x")]);
    extract(&scratch, "a.tar", "").exits(1).says("a link would take");
}

#[test]
fn links_that_were_there_do_not_lead_outside() {
    let scratch = with_archive(&[(Regular, "app/l/file", "x"), (Regular, "app/new", "x")]);
    symlink(scratch.path("root/outside"), scratch.path("root/in/app/l")).unwrap();
    for arguments in ["", "force=True", "overwrite=True"] {
        extract(&scratch, "a.tar", arguments).exits(1).says("a link would take");
    }
    extract(&scratch, "a.tar", "clean=True").exits(0);
    assert_eq!(scratch.read("root/in/app/l/file"), "x");

    let scratch = with_archive(&[(Regular, "app/hard", "x"), (Regular, "app/soft", "x")]);
    fs::hard_link(scratch.path("root/outside/file"), scratch.path("root/in/app/hard")).unwrap();
    symlink(scratch.path("root/outside/file"), scratch.path("root/in/app/soft")).unwrap();
    extract(&scratch, "a.tar", "").exits(1).says("another kind of file");
    extract(&scratch, "a.tar", "force=True test=True").exits(0);
    assert!(scratch.path("root/in/app/soft").is_symlink());
    extract(&scratch, "a.tar", "force=True").exits(0);
    assert_eq!(scratch.read("root/in/app/hard") + &scratch.read("root/in/app/soft"), "xx");
}

#[test]
fn each_compression_is_read_and_its_damage_is_found() {
    let text: String = (0..9000).map(|number| number.to_string()).collect();
    let scratch = with_archive(&[(Regular, "app/a", &text), (Regular, "app/b", "b")]);
    let plain = fs::read(scratch.path("a.tar")).unwrap();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&plain).unwrap();
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(&plain).unwrap();
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    zstd.include_checksum(true).unwrap();
    zstd.write_all(&plain).unwrap();
    scratch.finish(scratch.command("xz", "--keep a.tar")).exits(0);
    let archives = [
        ("tar", plain),
        ("tgz", gzip.finish().unwrap()),
        ("tar.bz2", bzip2.finish().unwrap()),
        ("tar.xz", fs::read(scratch.path("a.tar.xz")).unwrap()),
        ("tar.zst", zstd.finish().unwrap()),
    ];
    for (extension, bytes) in archives {
        let name = format!("b.{extension}");
        let mut flipped = bytes.clone();
        flipped[if extension == "tar" { 3 } else { bytes.len() / 2 }] ^= 0x55;
        let end = bytes.len() - if extension == "tar" { 2048 } else { 2 };
        scratch.write("root/in/kept", "");
        for damaged in [&bytes[..bytes.len() / 2], &bytes[..end], &flipped, b"<html>", b""] {
            scratch.write_bytes(&name, damaged);
            extract(&scratch, &name, "clean_parent=True").exits(1).says("is damaged");
            assert!(scratch.path("root/in/kept").exists());
        }
        scratch.write_bytes(&name, &bytes);
        extract(&scratch, &name, "clean_parent=True").exits(0);
        assert_eq!(scratch.read("root/in/app/a"), text);
        fs::remove_dir_all(scratch.path("root/in")).unwrap();
    }
}

#[test]
fn a_zip_archive_is_guarded_too() {
    let scratch = with_archive(&[]);
    let zip = |name: &str| {
        let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::DEFAULT;
        writer
            .start_file(name, options.compression_method(zip::CompressionMethod::Stored))
            .unwrap();
        writer.write_all(b"QQQQ").unwrap();
        writer.finish().unwrap().into_inner()
    };
    scratch.write_bytes("a.zip", &zip("../outside/file"));
    extract(&scratch, "a.zip", "").exits(1).says("could lead outside");
    let mut bytes = zip("app/a");
    let content = bytes.windows(4).position(|window| window == b"QQQQ").unwrap();
    bytes[content] = b'R';
    for damaged in [&bytes, &bytes[..content]] {
        scratch.write_bytes("a.zip", damaged);
        extract(&scratch, "a.zip", "").exits(1).says("is damaged");
    }
}

#[test]
fn members_that_the_options_leave_out_are_not_missed() {
    let names = ["app/a", "app/b.log", "app/doc/c", "app/bin/d"];
    let scratch = with_archive(&names.map(|name| (Regular, name, "x")));
    let chosen = "options='--strip 1 app/bin'";
    assert_eq!(changes(&extract(&scratch, "a.tar", chosen))["extracted_files"], json!([names[3]]));
    assert_eq!(scratch.read("root/in/bin/d"), "x");
    let excluding = "options='--exclude=*.log --exclude doc'";
    let extracted = changes(&extract(&scratch, "a.tar", excluding));
    assert_eq!(extracted["extracted_files"], json!(["app/a", "app/bin/d"]));
    assert_eq!(changes(&extract(&scratch, "a.tar", excluding)), json!({}));
    extract(&scratch, "a.tar", "options=--transform=s/a/b/").exits(1).says("`--transform`");
    extract(&scratch, "a.tar", "options='z app/none'").exits(1).says("no member `app/none`");
}

#[test]
fn cleaning_for_an_archive_of_dot_spares_the_rest_of_the_folder() {
    let scratch = with_archive(&[(Directory, "./", ""), (Regular, "./app/a", "x")]);
    scratch.write("root/in/mine", "").write("root/in/app/old", "");
    let removed = &changes(&extract(&scratch, "a.tar", "clean=True"))["removed"];
    assert_eq!(*removed, json!(["@ROOT@/in/app/"]));
    assert!(scratch.path("root/in/mine").exists() && !scratch.path("root/in/app/old").exists());
}

#[test]
fn cleaning_never_removes_the_archive_itself() {
    let scratch = with_archive(&[(Regular, "app/a", "x")]);
    fs::rename(scratch.path("a.tar"), scratch.path("root/in/app/a.tar")).unwrap();
    for argument in ["clean=True", "clean_parent=True"] {
        extract(&scratch, "root/in/app/a.tar", argument).says("would be removed first");
        assert!(scratch.path("root/in/app/a.tar").exists());
    }
}

#[test]
fn owners_are_kept_dropped_or_enforced() {
    if !is_root("the owners of extracted files") {
        return;
    }
    let link = (Symlink, "app/l", "@ROOT@/outside/file");
    let scratch = with_archive(&[(Regular, "app/setuid", "x"), (Regular, "app/sub/b", "x"), link]);
    let found = |name: &str| fs::symlink_metadata(scratch.path(name)).unwrap();
    extract(&scratch, "a.tar", "options=--no-same-owner").exits(0);
    assert_eq!(found("root/in/app/setuid").uid(), 0);
    extract(&scratch, "a.tar", "overwrite=True").exits(0);
    assert_eq!(found("root/in/app/setuid").uid(), 4321);

    let updated = json!({"updated ownership": true});
    let only = "user=7 enforce_ownership_on=@ROOT@/in/app/sub";
    assert_eq!(changes(&extract(&scratch, "a.tar", only)), updated);
    assert_eq!([found("root/in/app/sub/b").uid(), found("root/in/app/l").uid()], [7, 4321]);
    for arguments in ["user=7 group=8 test=True", "user=7 group=8"] {
        assert_eq!(changes(&extract(&scratch, "a.tar", arguments)), updated);
    }
    assert_eq!(changes(&extract(&scratch, "a.tar", "user=7 group=8")), json!({}));
    let setuid = found("root/in/app/setuid");
    assert_eq!((setuid.uid(), setuid.gid(), setuid.mode() & 0o7777), (7, 8, 0o4755));
    assert_eq!([found("root/in/app/l").uid(), found("root/outside/file").uid()], [7, 0]);
}

#[test]
fn a_download_is_checked_and_need_not_be_kept_or_repeated() {
    let scratch = with_archive(&[(Regular, "app/a", "x")]);
    let bytes = fs::read(scratch.path("a.tar")).unwrap();
    let hash = salar_data::hash::Algorithm::Sha256.hex(&bytes);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!("source=http://{}/a.tar", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        for mut stream in listener.incoming().take(2).map(Result::unwrap) {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", bytes.len()).unwrap();
            stream.write_all(&bytes).unwrap();
        }
    });
    let run = |arguments: &str| {
        let state = format!("archive.extracted @ROOT@/in {source} {arguments}");
        scratch.call(&format!("--out json state.single {state}"))
    };
    run("").exits(1).says("no hash");
    run(&format!("source_hash=md5={}", "a".repeat(32))).exits(1).says("has the md5 hash");
    let once = format!(
        "source_hash=sha256={hash} source_hash_update=True skip_files_list_verify=True keep_source=False"
    );
    assert_eq!(changes(&run(&once))["extracted_files"], json!(["app/a"]));
    server.join().unwrap();
    assert_eq!(changes(&run(&once)), json!({}));
    let plain = format!("source_hash=sha256={hash}");
    assert_eq!(changes(&run(&format!("{plain} test=True"))), json!({}));
    fs::remove_file(scratch.path("root/in/app/a")).unwrap();
    run(&plain).exits(1).says("cannot download");
    fs::remove_dir_all(scratch.path("root/in")).unwrap();
    run(&once).exits(1).says("cannot download");
}
