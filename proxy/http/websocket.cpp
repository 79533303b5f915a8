#include "proxy/http/websocket.hpp"

#include <algorithm>
#include "base/text.hpp"
#include "proxy/http/frame_screen.hpp"
#include "proxy/net/splice.hpp"

namespace cordon::proxy {

bool names_websocket(const Head& head) {
    return std::ranges::any_of(head.fields, [](const Field& field) {
        return name_matches("upgrade", field.name) && contains(lower(field.value), "websocket");
    });
}

void add_upgrade_fields(Head& head) {
    head.set("Connection", "Upgrade");
    head.set("Upgrade", "websocket");
    head.remove("sec-websocket-extensions");
}

Task<> carry_websocket(Exchange& exchange, Connection& upstream, const Head& agreement, audit::Response& record,
                       SecretNames& screened) {
    Context& context = exchange.context;
    std::string bytes;
    append_head(bytes, agreement);
    exchange.answered = true;
    co_await exchange.client.write(bytes);

    FrameScreen outgoing(context.kept_from_agent);
    SpliceEnd agent{.stream = exchange.client, .unread = exchange.client.take_unread_input()};
    agent.filter = [&](std::string& piece) {
        SecretNames found;
        outgoing.pass(piece, found);
        if (found.empty()) return;
        context.recorder.add(audit::Screened{*found.begin(), "a WebSocket"});
        throw Fault(Fault::Kind::abandoned, "the agent sent the secret in " + *found.begin());
    };
    FrameScreen incoming(context.tokens);
    SpliceEnd service{.stream = upstream, .unread = upstream.take_unread_input()};
    service.filter = [&](std::string& piece) { incoming.pass(piece, screened); };

    const auto fault = co_await splice(context.loop, agent, service);
    record.bytes_sent = agent.bytes;
    record.bytes_received = service.bytes;
    // Either side often just drops the connection, which is no trouble.
    if (fault && fault->kind() != Fault::Kind::broken && !context.loop.stopping()) record.error = fault->what();
}

}  // namespace cordon::proxy
