set(data ${CMAKE_CURRENT_SOURCE_DIR}/data)
set(embed ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake)
file(GLOB protos CONFIGURE_DEPENDS data/*.proto)
set(protoc protobuf::protoc -I${data} -I${Protobuf_INCLUDE_DIR} model.proto)

# Descriptors stand in for generated classes, which would take minutes to compile.
add_custom_command(
  OUTPUT embedded_descriptors.cc
  BYPRODUCTS descriptors.pb
  COMMAND ${protoc} --include_imports --descriptor_set_out=descriptors.pb
  COMMAND ${CMAKE_COMMAND} -DINPUT=descriptors.pb -DOUTPUT=embedded_descriptors.cc
          -DFUNCTION=EmbeddedDescriptors -P ${embed}
  DEPENDS ${protos} ${embed})
add_custom_command(
  OUTPUT embedded_ops.cc
  BYPRODUCTS ops.pb
  COMMAND ${protoc} --encode=tensorflow.OpList < ${data}/ops.pbtxt > ops.pb
  COMMAND ${CMAKE_COMMAND} -DINPUT=ops.pb -DOUTPUT=embedded_ops.cc -DFUNCTION=EmbeddedOps
          -P ${embed}
  DEPENDS ${protos} ${embed} data/ops.pbtxt)

phasor_library(phasor_tensorflow FOLDERS . SOURCES embedded_descriptors.cc embedded_ops.cc)
target_link_libraries(phasor_tensorflow PUBLIC phasor_base PRIVATE OpenSSL::Crypto protobuf::libprotobuf)
