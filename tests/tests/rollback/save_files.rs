//! Saves on the disk.

use std::fs;
use std::path::PathBuf;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;

use crate::assert_error;
use crate::game::{Red, types};

fn empty_folder(name: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
fn file_is_replaced_whole_or_not_at_all() {
    let (folder, mut world) = (empty_folder("atomic"), World::new());
    let path = folder.join("game.JSON");
    world.save_file((), &types(), &path).unwrap();
    let (old, reader) = (fs::read_to_string(&path).unwrap(), fs::File::open(&path).unwrap());
    world.spawn(Red);
    assert!(world.save_file((), &SaveTypes::new(), &path).is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), old);

    world.save_file((), &types(), &path).unwrap();
    assert_eq!(std::io::read_to_string(reader).unwrap(), old, "the old file was written in place");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let mut loaded = World::new();
    loaded.load_file((), &types(), &path).unwrap();
    assert_eq!(loaded.len(), 1);
}

#[test]
fn errors_about_files_name_the_path() {
    let (folder, mut world) = (empty_folder("paths"), World::new());
    assert_error(world.save_file((), &types(), &folder), ErrorKind::Io, &["paths", "not a plain file"]);
    assert_error(world.save_file((), &types(), folder.join("no/game")), ErrorKind::Io, &["cannot write", "game"]);
    assert_error(world.load_file((), &types(), folder.join("game")), ErrorKind::Io, &["cannot read", "game"]);
    fs::write(folder.join("game"), "").unwrap();
    assert_error(world.load_file((), &types(), folder.join("game")), ErrorKind::InvalidSave, &["game: ", "empty"]);
}

#[test]
fn write_protected_file_stays_as_it_is() {
    let path = empty_folder("protected").join("game");
    fs::write(&path, "old").unwrap();
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert_error(World::new().save_file((), &types(), &path), ErrorKind::Io, &["game", "write-protected"]);
    assert_eq!(fs::read(&path).unwrap(), b"old");
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_the_mode_is_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = empty_folder("links");
    let [slot, latest, synced, circle] = ["slot", "latest", "synced", "circle"].map(|name| folder.join(name));
    symlink("latest", &slot).unwrap();
    symlink(&synced, &latest).unwrap();
    let (mut world, types) = (World::new(), SaveTypes::new());
    world.save_file((), &types, &slot).unwrap();
    fs::set_permissions(&synced, fs::Permissions::from_mode(0o600)).unwrap();
    world.spawn(());
    world.save_file((), &types, &slot).unwrap();
    assert!(slot.is_symlink() && latest.is_symlink());
    assert_eq!(fs::read(&synced).unwrap(), world.save((), &types, ecs_core::save::Format::Binary).unwrap());
    assert_eq!(fs::metadata(&synced).unwrap().permissions().mode() & 0o777, 0o600);

    symlink(&circle, &circle).unwrap();
    assert_error(world.save_file((), &types, &circle), ErrorKind::Io, &["circle"]);
}
