//! Finds a browser and its WebDriver server, and installs them if they are missing.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{from_conda, install_lock, on_path};

/// The colours that the user's system asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Light,
    Dark,
}

pub struct Driver {
    /// chromedriver or geckodriver.
    pub server: PathBuf,
    browser: PathBuf,
}

pub static DRIVER: LazyLock<Driver> = LazyLock::new(|| {
    Driver::on_path().or_else(Driver::from_debian).or_else(Driver::from_conda).expect(
        "these tests need a browser: put chromium and chromedriver, or firefox and geckodriver, on PATH, or \
         install micromamba, with which the tests fetch Firefox from conda-forge",
    )
});

impl Driver {
    fn on_path() -> Option<Self> {
        [("chromium", "chromedriver"), ("google-chrome", "chromedriver"), ("firefox", "geckodriver")]
            .into_iter()
            .find_map(|(browser, server)| Some(Self { browser: on_path(browser)?, server: on_path(server)? }))
    }

    /// Other systems with apt, such as Ubuntu, lack these packages, so a failure here is not the end.
    fn from_debian() -> Option<Self> {
        let apt = on_path("apt-get").filter(|_| is_root())?;
        let _lock = install_lock();
        let install = "install --yes --no-install-recommends -o DPkg::Lock::Timeout=300 \
            chromium chromium-driver fonts-dejavu-core";
        for args in ["update", install] {
            let mut command = Command::new(&apt);
            let output =
                command.env("DEBIAN_FRONTEND", "noninteractive").args(args.split(' ')).output().ok()?;
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
        }
        Self::on_path()
    }

    /// conda-forge has no Chromium.
    fn from_conda() -> Option<Self> {
        let bin = from_conda("firefox", &["firefox", "geckodriver"])?;
        Some(Self { server: bin.join("geckodriver"), browser: bin.join("FirefoxApp/firefox") })
    }

    /// What starts a browser without a window, that keeps its files in `folder` and calls nobody.
    pub fn capabilities(&self, scheme: Scheme, folder: &Path) -> Value {
        // Both browsers number the schemes so.
        let scheme = u8::from(scheme == Scheme::Light);
        if self.server.ends_with("geckodriver") {
            let prefs = json!({"layout.css.prefers-color-scheme.content-override": scheme});
            let args = ["--headless", "--width=1440", "--height=900"];
            return json!({"moz:firefoxOptions": {"binary": self.browser, "args": args, "prefs": prefs}});
        }
        let fixed = "--headless --window-size=1440,900 --disable-gpu --disable-quic --disable-dev-shm-usage \
            --no-first-run --disable-background-networking --disable-component-update --disable-sync";
        let mut args: Vec<String> = fixed.split(' ').map(str::to_owned).collect();
        args.push(format!("--blink-settings=preferredColorScheme={scheme}"));
        args.push(format!("--user-data-dir={}", folder.join("profile").display()));
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".to_owned());
        // As root, Chromium does not start with its sandbox.
        args.extend(is_root().then(|| "--no-sandbox".to_owned()));
        json!({"goog:chromeOptions": {"binary": self.browser, "args": args}})
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
