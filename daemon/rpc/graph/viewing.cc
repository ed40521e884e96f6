// Seeing a graph: the live page, and pictures for Graphviz.

#include "daemon/rpc/graph_service.h"
#include "engine/picture/dot.h"

namespace phasor {

kj::Promise<void> GraphService::view(ViewContext context) {
  // Asking first makes sure that there is such a graph, and that it is in memory for the page.
  const auto offer = [context, graph = graph_](auto results) mutable {
    const auto params = context.getParams();
    const auto links = graph.session().services.page->Offer(
        {Copy(params.getName()), Copy(params.getLoadFlags()), Copy(params.getBefore())},
        graph.hosted());
    if (!links) return RefuseCall(context, links.error());
    results.setUrl(AsText(links->page));
    results.setTicketUrl(AsText(links->ticket));
    results.setMetricsUrl(AsText(links->metrics));
  };
  return graph_.Serve(
      context, graph_.Question(Pace::kBrief), [](Workspace& graph, auto, auto) { graph.engine(); },
      offer);
}

kj::Promise<void> GraphService::picture(PictureContext context) {
  return graph_.AskForFile(context, [](Workspace& graph, auto params) {
    const picture::DotRequest request = {Copy(params.getAround()), params.getDepth(),
                                         Copy(params.getWhy()), Copy(params.getScope())};
    return FilePieces{DrawDot(graph.engine(), request)};
  });
}

}  // namespace phasor
