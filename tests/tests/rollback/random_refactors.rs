//! Makes random changes to random types. A model of serde's rules says what each load must give, or that it must fail.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use serde::de::{self, DeserializeSeed, EnumAccess, Error as _, IgnoredAny, MapAccess, SeqAccess, VariantAccess};
use serde::ser::{SerializeStruct, SerializeTuple};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::FORMATS;

const NAMES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
const NUMBERS: [&str; 7] = ["u8", "i8", "u32", "i32", "u64", "f32", "f64"];

#[derive(Clone, Debug)]
enum Type {
    Number(&'static str),
    Bool,
    Optional(Box<Type>),
    List(Box<Type>),
    Tuple(Vec<Type>),
    Struct(Vec<Member>),
    Enum(Vec<Member>),
}

/// A field or a variant.
#[derive(Clone, Debug)]
struct Member {
    name: &'static str,
    alias: Option<&'static str>,
    has_default: bool,
    ty: Type,
}

#[derive(Component, Clone, Debug, PartialEq)]
enum Value {
    Integer(&'static str, i128),
    Float(&'static str, f64),
    Bool(bool),
    Optional(Option<Box<Value>>),
    List(Vec<Value>),
    Tuple(Vec<Value>),
    Struct(Vec<(&'static str, Value)>),
    Variant(u32, &'static str, Box<Value>),
    /// What `#[serde(default)]` has filled in.
    Default,
}

fn random_type(rng: &mut Rng, depth: u32) -> Type {
    let members = |rng: &mut Rng| {
        let names = &NAMES[..rng.range(1..4)];
        names
            .iter()
            .map(|name| Member { name, alias: None, has_default: false, ty: random_type(rng, depth - 1) })
            .collect()
    };
    match rng.range(if depth == 0 { 0..3 } else { 1..10 }) {
        0 => Type::Bool,
        1 | 2 => Type::Number(rng.pick(&NUMBERS).unwrap()),
        3 => optional(random_type(rng, depth - 1)),
        4 => Type::List(random_type(rng, depth - 1).into()),
        5 => Type::Tuple((0..rng.range(1..4)).map(|_| random_type(rng, depth - 1)).collect()),
        6 | 7 => Type::Struct(members(rng)),
        _ => Type::Enum(members(rng)),
    }
}

/// JSON refuses `Some(None)`.
fn optional(ty: Type) -> Type {
    if matches!(ty, Type::Optional(_)) { ty } else { Type::Optional(ty.into()) }
}

fn random_value(rng: &mut Rng, ty: &Type) -> Value {
    match ty {
        Type::Number(kind) => loop {
            let integer =
                Value::Integer("", *rng.pick(&[0, 7, -3, 200, 70_000, (1 << 24) + 1, (1 << 60) + 1]).unwrap());
            let float = Value::Float("", *rng.pick(&[0.5, 0.1, f64::from(0.1_f32), -1e300, f64::INFINITY]).unwrap());
            if let Some(value) = convert(rng.pick(&[integer, float]).unwrap(), &Type::Number(kind)) {
                break value;
            }
        },
        Type::Bool => Value::Bool(rng.range(0..2) == 0),
        Type::Optional(ty) => Value::Optional((rng.range(0..3) > 0).then(|| random_value(rng, ty).into())),
        Type::List(ty) => Value::List((0..rng.range(0..3)).map(|_| random_value(rng, ty)).collect()),
        Type::Tuple(types) => Value::Tuple(types.iter().map(|ty| random_value(rng, ty)).collect()),
        Type::Struct(fields) => {
            Value::Struct(fields.iter().map(|field| (field.name, random_value(rng, &field.ty))).collect())
        }
        Type::Enum(variants) => {
            let index = rng.range(0..variants.len());
            Value::Variant(index as u32, variants[index].name, random_value(rng, &variants[index].ty).into())
        }
    }
}

fn change(rng: &mut Rng, ty: &mut Type) {
    match (rng.range(0..14), &mut *ty) {
        (0, Type::Optional(inner)) => *ty = (**inner).clone(),
        (0, _) => *ty = optional(ty.clone()),
        (_, Type::Number(kind)) => *kind = rng.pick(&NUMBERS).unwrap(),
        (_, Type::Bool) => *ty = Type::Number("u8"),
        (1, Type::List(inner)) => *ty = Type::Tuple(vec![(**inner).clone(); 2]),
        (_, Type::List(inner)) => change(rng, inner),
        (_, Type::Optional(inner)) => {
            change(rng, inner);
            *ty = optional((**inner).clone());
        }
        (1, Type::Tuple(types)) => types.push(Type::Bool),
        (2, Type::Tuple(types)) if types.len() > 1 => drop(types.pop()),
        (_, Type::Tuple(types)) => {
            let index = rng.range(0..types.len());
            change(rng, &mut types[index]);
        }
        (choice, Type::Struct(members) | Type::Enum(members)) => {
            let is_free = |name: &&str| members.iter().all(|member| !member.goes_by(name));
            let (index, name) = (rng.range(0..members.len()), NAMES.into_iter().rev().find(is_free).unwrap());
            match choice {
                1 | 2 => members.swap(0, index),
                3 | 4 => members
                    .insert(index, Member { name, alias: None, has_default: choice == 3, ty: random_type(rng, 1) }),
                5 if members.len() > 1 => drop(members.remove(index)),
                6 => members[index].name = name,
                7 => members[index].alias = Some(std::mem::replace(&mut members[index].name, name)),
                _ => change(rng, &mut members[index].ty),
            }
        }
    }
}

impl Member {
    fn goes_by(&self, name: &str) -> bool {
        self.name == name || self.alias == Some(name)
    }

    fn if_missing(&self) -> Option<Value> {
        let none = matches!(self.ty, Type::Optional(_)).then_some(Value::Optional(None));
        self.has_default.then_some(Value::Default).or(none)
    }
}

/// The model: what the value is as a `ty`, if it can be one with nothing lost.
fn convert(value: &Value, ty: &Type) -> Option<Value> {
    let each = |values: &[Value], types: &mut dyn Iterator<Item = &Type>| -> Option<Vec<Value>> {
        values.iter().zip(types).map(|(value, ty)| convert(value, ty)).collect()
    };
    Some(match (value, ty) {
        (Value::Optional(None), Type::Optional(_)) | (Value::Bool(_), Type::Bool) => value.clone(),
        (Value::Optional(Some(value)), _) => convert(value, ty)?,
        (_, Type::Optional(ty)) => Value::Optional(Some(convert(value, ty)?.into())),
        (&Value::Float(_, float), Type::Number(kind @ "f64")) => Value::Float(kind, float),
        (&Value::Float(_, float), Type::Number(kind @ "f32")) if f64::from(float as f32) == float => {
            Value::Float(kind, float)
        }
        (&Value::Integer(_, integer), Type::Number("f32" | "f64")) if integer as f64 as i128 == integer => {
            convert(&Value::Float("", integer as f64), ty)?
        }
        (&Value::Integer(_, integer), Type::Number(kind)) if !kind.starts_with('f') => {
            let size = 1 << kind[1..].parse::<u32>().unwrap();
            let least = if kind.starts_with('u') { 0 } else { -size / 2 };
            (least..least + size).contains(&integer).then_some(Value::Integer(kind, integer))?
        }
        (Value::List(values), Type::List(ty)) => Value::List(each(values, &mut std::iter::repeat(&**ty))?),
        (Value::List(values) | Value::Tuple(values), Type::Tuple(types)) if values.len() == types.len() => {
            Value::Tuple(each(values, &mut types.iter())?)
        }
        (Value::Struct(values), Type::Struct(fields)) => {
            values.iter().all(|(name, _)| fields.iter().any(|field| field.goes_by(name))).then_some(())?;
            let field = |field: &Member| match values.iter().find(|(name, _)| field.goes_by(name)) {
                Some((_, value)) => Some((field.name, convert(value, &field.ty)?)),
                None => Some((field.name, field.if_missing()?)),
            };
            Value::Struct(fields.iter().map(field).collect::<Option<_>>()?)
        }
        (Value::Variant(_, name, value), Type::Enum(variants)) => {
            let index = variants.iter().position(|variant| variant.goes_by(name))?;
            Value::Variant(index as u32, variants[index].name, convert(value, &variants[index].ty)?.into())
        }
        _ => return None,
    })
}

/// As serde's derive would. All structs share one name, and so do all enums, which is the hard case for a shape.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            &Self::Integer("u8", integer) => serializer.serialize_u8(integer as u8),
            &Self::Integer("i8", integer) => serializer.serialize_i8(integer as i8),
            &Self::Integer("u32", integer) => serializer.serialize_u32(integer as u32),
            &Self::Integer("i32", integer) => serializer.serialize_i32(integer as i32),
            &Self::Integer(_, integer) => serializer.serialize_u64(integer as u64),
            &Self::Float("f32", float) => serializer.serialize_f32(float as f32),
            Self::Float(_, float) => float.serialize(serializer),
            Self::Bool(value) => value.serialize(serializer),
            Self::Optional(value) => value.serialize(serializer),
            Self::List(values) => values.serialize(serializer),
            Self::Tuple(values) => {
                let mut tuple = serializer.serialize_tuple(values.len())?;
                values.iter().try_for_each(|value| tuple.serialize_element(value))?;
                tuple.end()
            }
            Self::Struct(values) => {
                let mut fields = serializer.serialize_struct("Struct", values.len())?;
                values.iter().try_for_each(|(name, value)| fields.serialize_field(name, value))?;
                fields.end()
            }
            Self::Variant(index, name, value) => serializer.serialize_newtype_variant("Enum", *index, name, value),
            Self::Default => serializer.serialize_unit(),
        }
    }
}

thread_local!(static TODAY: RefCell<Type> = const { RefCell::new(Type::Bool) });

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        TODAY.with_borrow(|ty| ty.deserialize(deserializer))
    }
}

impl<'de> DeserializeSeed<'de> for &Type {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        let names = |members: &[Member]| -> &'static [&'static str] {
            // Serde wants each list to last for ever. Here it stays in reach, and is made once.
            static LISTS: Mutex<BTreeMap<Vec<&str>, &[&str]>> = Mutex::new(BTreeMap::new());
            let list = members.iter().flat_map(|member| [member.name].into_iter().chain(member.alias)).collect();
            LISTS.lock().unwrap().entry(list).or_insert_with_key(|list| list.clone().leak())
        };
        match self {
            Type::Number(kind @ "u8") => Ok(Value::Integer(kind, u8::deserialize(input)?.into())),
            Type::Number(kind @ "i8") => Ok(Value::Integer(kind, i8::deserialize(input)?.into())),
            Type::Number(kind @ "u32") => Ok(Value::Integer(kind, u32::deserialize(input)?.into())),
            Type::Number(kind @ "i32") => Ok(Value::Integer(kind, i32::deserialize(input)?.into())),
            Type::Number(kind @ "u64") => Ok(Value::Integer(kind, u64::deserialize(input)?.into())),
            Type::Number(kind @ "f32") => Ok(Value::Float(kind, f32::deserialize(input)?.into())),
            Type::Number(kind) => Ok(Value::Float(kind, f64::deserialize(input)?)),
            Type::Bool => bool::deserialize(input).map(Value::Bool),
            Type::Optional(_) => input.deserialize_option(self),
            Type::List(_) => input.deserialize_seq(self),
            Type::Tuple(types) => input.deserialize_tuple(types.len(), self),
            Type::Struct(fields) => input.deserialize_struct("Struct", names(fields), self),
            Type::Enum(variants) => input.deserialize_enum("Enum", names(variants), self),
        }
    }
}

impl<'de> de::Visitor<'de> for &Type {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        if matches!(self, Type::Optional(_)) { Ok(Value::Optional(None)) } else { Err(E::custom("no option")) }
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        let Type::Optional(ty) = self else { return Err(D::Error::custom("no option")) };
        Ok(Value::Optional(Some(ty.deserialize(input)?.into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut next = |ty: &Type| input.next_element_seed(ty)?.ok_or_else(|| A::Error::custom("too short"));
        match self {
            Type::Tuple(types) => types.iter().map(next).collect::<Result<_, _>>().map(Value::Tuple),
            Type::Struct(fields) => fields
                .iter()
                .map(|field| Ok((field.name, next(&field.ty)?)))
                .collect::<Result<_, _>>()
                .map(Value::Struct),
            Type::List(ty) => std::iter::from_fn(|| input.next_element_seed(&**ty).transpose())
                .collect::<Result<_, _>>()
                .map(Value::List),
            _ => Err(A::Error::custom("no sequence")),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let Type::Struct(fields) = self else { return Err(A::Error::custom("no struct")) };
        let mut values: Vec<_> = fields.iter().map(Member::if_missing).collect();
        while let Some(name) = input.next_key::<String>()? {
            match fields.iter().position(|field| field.goes_by(&name)) {
                Some(index) => values[index] = Some(input.next_value_seed(&fields[index].ty)?),
                None => _ = input.next_value::<IgnoredAny>()?,
            }
        }
        let named = fields.iter().zip(values).map(|(field, value)| Ok((field.name, value.ok_or(field.name)?)));
        named.collect::<Result<_, _>>().map(Value::Struct).map_err(A::Error::missing_field)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, input: A) -> Result<Value, A::Error> {
        let (Type::Enum(variants), (name, contents)) = (self, input.variant::<String>()?) else { unreachable!() };
        let index =
            variants.iter().position(|variant| variant.goes_by(&name)).ok_or_else(|| A::Error::custom("no variant"))?;
        Ok(Value::Variant(
            index as u32,
            variants[index].name,
            contents.newtype_variant_seed(&variants[index].ty)?.into(),
        ))
    }
}

#[test]
fn each_load_after_a_random_change_is_right_or_refused() {
    let (types, mut refused) = (SaveTypes::new().component::<Value>("value"), 0);
    for seed in 0..3000 {
        let mut rng = Rng::new(seed);
        let old = random_type(&mut rng, 3);
        let values: Vec<_> = (0..3).map(|_| random_value(&mut rng, &old)).collect();
        let mut new = old.clone();
        (0..rng.range(1..3)).for_each(|_| change(&mut rng, &mut new));
        let expected: Option<Vec<_>> = values.iter().map(|value| convert(value, &new)).collect();
        refused += usize::from(expected.is_none());

        for format in FORMATS {
            let mut world = World::with_threads(1);
            world.spawn_batch(values.clone());
            TODAY.set(old.clone());
            let save = world.save((), &types, format).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            TODAY.set(new.clone());
            let loaded = world.load((), &types, &save).map(|()| world.query::<&Value>().iter().cloned().collect());
            let context = format!("seed {seed}, {format:?}: {values:?} as {new:?}: {loaded:?}");
            assert_eq!(
                loaded.map_err(|error| error.kind()),
                expected.clone().ok_or(ErrorKind::InvalidSave),
                "{context}"
            );
        }
    }
    assert!((600..2400).contains(&refused), "{refused} of 3000 were refused");
}
