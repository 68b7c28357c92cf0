//! Keeps a result that is made of lists within the operator's limit on size.

use rowgate_sdk::prelude::*;
use serde_json::Value;

/// Kept free for `ok`, `truncated` and the hint.
pub const FRAME_BYTES: usize = 300;

/// Shortens the object's largest entries until it fits, and says whether it is whole.
pub fn fit(mut result: Value, already_cut: bool, hint: &str) -> Result<Value> {
    let room = context::limits()?.max_result_bytes.saturating_sub(FRAME_BYTES);
    let mut truncated = already_cut;
    while let Some(excess) = size(&result).checked_sub(room).filter(|excess| *excess > 0) {
        let Some(largest) =
            result.as_object_mut().and_then(|entries| entries.values_mut().max_by_key(|value| size(value)))
        else {
            break;
        };
        match largest {
            // At most half goes at once, since another entry may be the largest by then.
            Value::Array(items) if !items.is_empty() => {
                let mut to_free = excess.min(items.iter().map(size).sum::<usize>().div_ceil(2));
                while let Some(dropped) = (to_free > 0).then(|| items.pop()).flatten() {
                    to_free = to_free.saturating_sub(size(&dropped) + 1);
                }
            }
            Value::String(text) if text.len() > FRAME_BYTES => text.truncate(text.floor_char_boundary(text.len() / 2)),
            Value::Object(_) => *largest = Value::Null,
            _ => break,
        }
        truncated = true;
    }
    result["truncated"] = truncated.into();
    if truncated {
        result["hint"] = hint.into();
    }
    Ok(result)
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}
