//! Where entries are shipped to. No message here holds its URL or a header's value.

use std::error::Error;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};

use crate::settings::ShipSettings;

const TIME_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Destination {
    client: Client,
    url: Url,
}

impl Destination {
    pub fn new(settings: &ShipSettings) -> Result<Self, String> {
        let url = Url::parse(&settings.url.0).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("`url` must be a URL that starts with http:// or https://")?;
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in &settings.headers.0 {
            let name = HeaderName::try_from(name).map_err(|_| "a key of `headers` is not the name of a header")?;
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| format!("the header {name} has a line break or another control character"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let client = Client::builder()
            .default_headers(headers)
            .user_agent(concat!("rowgate/", env!("CARGO_PKG_VERSION")))
            // A redirect would take the headers elsewhere, or make a GET whose 200 confirms nothing.
            .redirect(redirect::Policy::none())
            .timeout(TIME_LIMIT);
        Ok(Self { client: client.build().map_err(describe)?, url })
    }

    /// Each entry is JSON already.
    pub async fn post(&self, entries: &[&str]) -> Result<(), String> {
        let body = format!(r#"{{"entries":[{}]}}"#, entries.join(","));
        let status = self.client.post(self.url.clone()).body(body).send().await.map_err(describe)?.status();
        if status.is_success() { Ok(()) } else { Err(format!("the destination answered {status}")) }
    }
}

fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
