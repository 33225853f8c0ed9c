//! Tells the request of a hook that asks a model from those of the conversation.

use super::Message;

/// Starts the question of such a hook. The hook's name follows.
const OPENING: &str = "Decide by the policy named ";

/// What the hook with this name asks.
pub(crate) fn text(name: &str) -> String {
    format!("{OPENING}{name}.")
}

/// The hook's name and the whole text, if this request is a hook's. An engine may quote the
/// question in the result of a denied call, which is no such request.
pub(crate) fn asked_in(request: &[Message]) -> Option<(String, String)> {
    let mut text = String::new();
    for message in request {
        match message {
            Message::System(part) | Message::User(part) => text.extend([part, "\n"]),
            // It repeats the rest of the request.
            Message::Other(_) => {}
            _ => return None,
        }
    }
    let (name, _) = text.split_once(OPENING)?.1.split_once('.')?;
    Some((name.to_owned(), text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_known_beside_the_rest_of_its_request_and_not_in_a_result() {
        let asked = [Message::User(text("judge0")), Message::Other("model".into())];
        assert_eq!(asked_in(&asked).unwrap().0, "judge0");
        let result = Message::Result { id: "1".into(), text: text("judge0") };
        assert_eq!(asked_in(&[Message::User("go".into()), result]), None);
    }
}
