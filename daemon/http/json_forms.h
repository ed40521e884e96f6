// Pictures and their parts as the page reads them.
#pragma once

#include <boost/json/value.hpp>
#include <span>
#include <string>
#include <vector>

#include "engine/picture/diff.h"
#include "engine/picture/inspect.h"
#include "engine/picture/outline.h"
#include "engine/picture/search.h"
#include "engine/questions/model.h"

namespace phasor::http {

namespace json = boost::json;

json::value Json(const std::string& text);
json::object Json(const Error& error);
json::object Json(const ServedOp& count);
json::object Json(const Rename& rename);
json::object Json(const Difference& difference);
json::object Json(const picture::ChangedOutput& output);
json::object Json(const picture::SignatureOutputs& outputs);
json::object Json(const picture::Item& item);
json::object Json(const picture::Tensor& tensor);
json::object Json(const picture::Note& note);
json::object Json(const picture::Port& port);
json::object Json(const picture::Hit& hit);
json::object Json(const picture::Box& box);
json::object Json(const picture::Arrow& arrow);
json::object Json(const picture::Column& column);
json::object Json(const picture::Details& details);
/// `kind` tells the page how to lay it out.
json::object Json(const picture::Picture& picture, std::string_view kind);
json::object Json(const picture::DiffPicture& drawn);

template <typename Element>
json::array JsonArray(const std::vector<Element>& list, std::size_t most = SIZE_MAX) {
  json::array array;
  for (std::size_t i = 0; i < std::min(list.size(), most); ++i) array.push_back(Json(list[i]));
  return array;
}

/// A list that may be cut short goes with its whole length, so that the page can say so.
template <typename Element>
json::object Json(const picture::Listed<Element>& list) {
  return {{"first", JsonArray(list.first)}, {"count", list.count}};
}

template <typename Element>
json::object Json(const std::vector<Element>& list, std::size_t most) {
  return {{"first", JsonArray(list, most)}, {"count", list.size()}};
}

}  // namespace phasor::http
