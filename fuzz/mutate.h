#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/reflection.h>

#include <array>
#include <cstdint>
#include <string>

#include "fuzz/draw.h"

// Changes to a protobuf message, by reflection, so that a new field is fuzzed with no code here.
namespace earshot {

template <typename Value>
void MutateArray(Draw& draw, google::protobuf::MutableRepeatedFieldRef<Value> array) {
  const int kind = array.empty() ? 0 : draw.Below(8);
  if (kind == 0) return array.Add(static_cast<Value>(draw.Number(1)));
  if (kind == 1) return array.RemoveLast();
  if (kind < 5) {
    const int index = draw.Below(array.size());
    return array.Set(index, static_cast<Value>(draw.Number(array.Get(index))));
  }
  const double number = draw.Number(1);
  for (int i = 0; i < array.size(); ++i) {
    array.Set(i, static_cast<Value>(kind == 5 ? number : number * array.Get(i)));
  }
}

// Changes one field, at any depth.
inline void Mutate(Draw& draw, google::protobuf::Message& message) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& access = *message.GetReflection();
  const Field* field = type.field(draw.Below(type.field_count()));
  if (draw.OneIn(16)) return access.ClearField(&message, field);
  const bool is_array = field->is_repeated();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_MESSAGE: {
      if (!is_array) return Mutate(draw, *access.MutableMessage(&message, field));
      const int size = access.FieldSize(message, field);
      return Mutate(draw, size == 0
                              ? *access.AddMessage(&message, field)
                              : *access.MutableRepeatedMessage(&message, field, draw.Below(size)));
    }
    case Field::CPPTYPE_DOUBLE:
      if (is_array) {
        return MutateArray(draw, access.GetMutableRepeatedFieldRef<double>(&message, field));
      }
      return access.SetDouble(&message, field, draw.Number(access.GetDouble(message, field)));
    case Field::CPPTYPE_FLOAT:
      if (is_array) {
        return MutateArray(draw, access.GetMutableRepeatedFieldRef<float>(&message, field));
      }
      return access.SetFloat(&message, field,
                             static_cast<float>(draw.Number(access.GetFloat(message, field))));
    case Field::CPPTYPE_UINT64:
      return is_array ? access.AddUInt64(&message, field, draw.Integer())
                      : access.SetUInt64(&message, field, draw.Integer());
    case Field::CPPTYPE_UINT32:
      return access.SetUInt32(&message, field, static_cast<std::uint32_t>(draw.Integer()));
    case Field::CPPTYPE_INT32:
      return access.SetInt32(&message, field, static_cast<std::int32_t>(draw.Integer()));
    case Field::CPPTYPE_INT64:
      return access.SetInt64(&message, field, static_cast<std::int64_t>(draw.Integer()));
    case Field::CPPTYPE_ENUM:
      return access.SetEnumValue(&message, field, static_cast<int>(draw.Integer()));
    case Field::CPPTYPE_BOOL:
      return access.SetBool(&message, field, !access.GetBool(message, field));
    case Field::CPPTYPE_STRING:
      return access.SetString(
          &message, field,
          draw.OneIn(4) ? std::string(draw.Bytes(draw.Below(8)))
                        : draw.Among(std::array{"", "wall", "glass", "default", "horn", "voice"}));
  }
}

}  // namespace earshot
