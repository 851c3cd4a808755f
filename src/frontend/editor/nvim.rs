//! The transport to Neovim: msgpack-RPC on stdin and stdout.

use super::presenter::{self, Incoming};
use super::shim::{Shim, outgoing};
use crate::text::document::strays;
use anyhow::{Result, anyhow};
use nvim_rs::compat::tokio::Compat;
use nvim_rs::{Handler, Neovim};
use rmpv::Value as Packed;
use serde_json::Value;
use tokio::sync::mpsc;

const ENTRY_POINT: &str = "return require('misar.channel').run(...)";

#[derive(Clone)]
struct Inputs(mpsc::UnboundedSender<Incoming>);

fn message(arguments: Vec<Packed>) -> Value {
    arguments.into_iter().next().map(unpacked).unwrap_or_default()
}

#[async_trait::async_trait]
impl Handler for Inputs {
    type Writer = Compat<tokio::fs::File>;

    /// Notifications are handled one at a time, so this must never wait.
    async fn handle_notify(&self, _: String, arguments: Vec<Packed>, _: Neovim<Self::Writer>) {
        let _ = self.0.send(Incoming { message: message(arguments), reply: None });
    }

    async fn handle_request(
        &self,
        _: String,
        arguments: Vec<Packed>,
        _: Neovim<Self::Writer>,
    ) -> Result<Packed, Packed> {
        Ok(packed(Incoming::request(&self.0, message(arguments)).await))
    }
}

pub async fn serve() -> Result<()> {
    let (inputs, incoming) = mpsc::unbounded_channel();
    let (neovim, connection) = nvim_rs::create::tokio::new_parent(Inputs(inputs)).await?;
    let (shim, mut batches) = Shim::new(true);
    // Dropping a pending call would end the connection, so this task makes them all and is never cancelled.
    tokio::spawn(async move {
        while let Some((operations, reply)) = batches.recv().await {
            let answer = neovim.exec_lua(ENTRY_POINT, vec![packed(operations.into())]).await;
            let _ = reply.send(answer.map(unpacked).map_err(|error| anyhow!("{error}")));
        }
    });
    presenter::serve(shim, incoming, async { drop(connection.await) }).await
}

fn packed(value: Value) -> Packed {
    let mut packed = rmpv::ext::to_value(outgoing(value)).expect("JSON fits msgpack");
    restore_strays(&mut packed);
    packed
}

fn restore_strays(value: &mut Packed) {
    match value {
        Packed::Array(items) => {
            for item in items {
                restore_strays(item);
            }
        }
        Packed::Map(fields) => {
            for (_, field) in fields {
                restore_strays(field);
            }
        }
        _ => {
            if let Some(text) = value.as_str().filter(|text| strays::any_in(text)) {
                *value = Packed::Binary(strays::encode(text).into_owned());
            }
        }
    }
}

/// Buffers can hold any bytes, and those must not cost the whole message.
fn unpacked(value: Packed) -> Value {
    let text = |value: &Packed| strays::decode(value.as_slice().unwrap_or_default()).into_owned();
    match value {
        Packed::Nil | Packed::Ext(..) => Value::Null,
        Packed::Boolean(flag) => flag.into(),
        Packed::Integer(number) => number.as_i64().into(),
        Packed::F32(_) | Packed::F64(_) => value.as_f64().into(),
        Packed::String(_) | Packed::Binary(_) => text(&value).into(),
        Packed::Array(items) => items.into_iter().map(unpacked).collect(),
        Packed::Map(fields) => {
            fields.into_iter().map(|(name, value)| (text(&name), unpacked(value))).collect()
        }
    }
}
