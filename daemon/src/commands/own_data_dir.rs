//! `berthd own-data-dir`, for the DaemonSet's init container: the image has no shell and no chown.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

/// Give a new, empty folder to the user that berthd runs as
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    /// The id of the user, and of the group
    #[arg(long, value_name = "ID")]
    owner: u32,
    dir: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        self.hand_over()
            .with_context(|| format!("cannot give {} to user {}", self.dir.display(), self.owner))?;
        Ok(ExitCode::SUCCESS)
    }

    fn hand_over(&self) -> Result<()> {
        if fs::metadata(&self.dir)?.uid() == self.owner {
            return Ok(());
        }
        // A mistyped hostPath must not cost the node a folder such as /var/lib.
        for entry in fs::read_dir(&self.dir)? {
            let name = entry?.file_name();
            if name != "lost+found" {
                bail!("it is another user's and holds {name:?}; set hostPath to a folder of berthd's own");
            }
        }
        // Only the owner may set the mode, so that comes first.
        fs::set_permissions(&self.dir, Permissions::from_mode(0o700))?;
        Ok(chown(&self.dir, Some(self.owner), Some(self.owner))?)
    }
}
