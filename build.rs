//! Names this build by its sources. A checkpoint holds cells for the code that computed them, and two
//! builds from a repository may differ under one version number.

use std::io;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

fn absorb(path: &Path, digest: &mut Xxh3) -> io::Result<()> {
    if path.is_dir() {
        let mut paths = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        return paths.iter().try_for_each(|path| absorb(path, digest));
    }
    if path.extension().is_some_and(|extension| extension == "rs" || extension == "net") {
        digest.update(&std::fs::read(path)?);
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let mut digest = Xxh3::new();
    for folder in ["src", "stdlib"] {
        println!("cargo::rerun-if-changed={folder}");
        absorb(Path::new(folder), &mut digest)?;
    }
    println!("cargo::rustc-env=NETRIG_BUILD={:016x}", digest.digest());
    Ok(())
}
