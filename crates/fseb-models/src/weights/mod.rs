mod file;

use std::collections::BTreeMap;
use std::fmt;

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Tensor, TensorData};
use ndarray::{ArcArray, ArrayD, ArrayViewD, Axis, IxDyn};

use crate::Error;

/// The float tensors of a module, on the host, named and laid out as in PyTorch's `state_dict`.
///
/// A linear layer's weight is `[outputs, inputs]`, and a batch norm has a `weight` and a `bias`. So the ResNets of
/// torchvision and timm load as they are. A clone shares the values of its tensors, and so does [`under`](Self::under).
///
/// A quantised encoder has tensors of `i8` too. A method that takes or returns a single tensor sees only the floats.
#[derive(Clone, PartialEq, Default)]
pub struct Weights {
    floats: Tensors<f32>,
    int8: Tensors<i8>,
}

type Tensors<T> = BTreeMap<String, ArcArray<T, IxDyn>>;

impl Weights {
    /// A copy of a module's parameters and running statistics.
    pub fn of(module: &impl Module) -> Result<Self, Error> {
        struct Collect(Path, Result<Weights, Error>);

        impl ModuleVisitor for Collect {
            fn enter_module(&mut self, name: &str, container: &str) {
                self.0.enter(name, container);
            }

            fn exit_module(&mut self, _: &str, _: &str) {
                self.0.exit();
            }

            fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
                let (tensor, Ok(weights)) = (parameter.val(), &mut self.1) else { return };
                match tensor.try_to_vec_as().map_err(unreadable).and_then(|values| array(&tensor.dims(), values)) {
                    Ok(values) => weights.insert(self.0.name(), self.0.turned(values.view())),
                    Err(error) => self.1 = Err(error),
                }
            }
        }

        let mut collect = Collect(Path::default(), Ok(Self::default()));
        module.visit(&mut collect);
        collect.1
    }

    /// The module with these weights. Each of its tensors must be here, in its shape; others are ignored.
    pub fn load_into<M: Module>(&self, module: M) -> Result<M, Error> {
        struct Load<'a>(Path, &'a Weights, Option<Error>);

        impl ModuleMapper for Load<'_> {
            fn enter_module(&mut self, name: &str, container: &str) {
                self.0.enter(name, container);
            }

            fn exit_module(&mut self, _: &str, _: &str) {
                self.0.exit();
            }

            fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
                let (name, expected) = (self.0.name(), parameter.val().dims().to_vec());
                match self.1.get(&name).map(|values| self.0.turned(values)) {
                    Some(values) if values.shape() == expected => {
                        let data = TensorData::new(values.into_raw_vec_and_offset().0, expected);
                        return parameter
                            .map(|old| Tensor::from_data(data, &old.device()).set_require_grad(old.is_require_grad()));
                    }
                    Some(values) => {
                        self.2.get_or_insert(Error::TensorShape { name, found: values.shape().into(), expected })
                    }
                    None => self.2.get_or_insert(Error::MissingTensor(name)),
                };
                parameter
            }
        }

        let mut load = Load(Path::default(), self, None);
        let module = module.map(&mut load);
        load.2.map_or(Ok(module), Err)
    }

    /// One tensor.
    pub fn get(&self, name: &str) -> Option<ArrayViewD<'_, f32>> {
        self.floats.get(name).map(|values| values.view())
    }

    /// Whether any tensor is of `i8`.
    pub fn has_int8(&self) -> bool {
        !self.int8.is_empty()
    }

    /// Forgets a tensor without copying it, as [`remove`](Self::remove) does if another shares it.
    pub(crate) fn discard(&mut self, name: &str) {
        self.floats.remove(name);
    }

    pub(crate) fn shared(&self, name: &str) -> Option<ArcArray<f32, IxDyn>> {
        self.floats.get(name).cloned()
    }

    pub(crate) fn shared_int8(&self, name: &str) -> Option<ArcArray<i8, IxDyn>> {
        self.int8.get(name).cloned()
    }

    pub(crate) fn insert_int8(&mut self, name: impl Into<String>, values: ArrayD<i8>) {
        self.int8.insert(name.into(), values.into_shared());
    }

    pub(crate) fn remove_int8(&mut self, name: &str) -> Option<ArrayD<i8>> {
        self.int8.remove(name).map(ArcArray::into_owned)
    }

    /// Every tensor, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, ArrayViewD<'_, f32>)> {
        self.floats.iter().map(|(name, values)| (name.as_str(), values.view()))
    }

    /// Adds or replaces one tensor.
    pub fn insert(&mut self, name: impl Into<String>, values: ArrayD<f32>) {
        self.floats.insert(name.into(), values.into_shared());
    }

    /// Gives a tensor one slice along `axis` for each of `sources`. That is the old slice of its index, or else all `fill(place)`.
    pub fn rearrange(
        &mut self,
        name: &str,
        axis: Axis,
        sources: &[Option<usize>],
        fill: impl Fn(usize) -> f32,
    ) -> Result<(), Error> {
        let fits = |old: &ArrayViewD<f32>| {
            old.shape().get(axis.index()).is_some_and(|&length| sources.iter().flatten().all(|&source| source < length))
        };
        let old =
            self.get(name).filter(fits).ok_or_else(|| Error::Weights(format!("there is no fitting tensor {name}")))?;
        let mut shape = old.shape().to_vec();
        shape[axis.index()] = sources.len();
        let mut new = ArrayD::zeros(shape);
        for (place, (mut slice, source)) in new.axis_iter_mut(axis).zip(sources).enumerate() {
            match *source {
                Some(source) => slice.assign(&old.index_axis(axis, source)),
                None => slice.fill(fill(place)),
            }
        }
        self.insert(name, new);
        Ok(())
    }

    /// Takes one tensor out.
    pub fn remove(&mut self, name: &str) -> Option<ArrayD<f32>> {
        self.floats.remove(name).map(ArcArray::into_owned)
    }

    /// Adds or replaces the tensors of `other`, with `prefix` before their names.
    pub fn insert_all(&mut self, prefix: &str, other: Self) {
        self.floats.extend(other.floats.into_iter().map(|(name, values)| (format!("{prefix}{name}"), values)));
        self.int8.extend(other.int8.into_iter().map(|(name, values)| (format!("{prefix}{name}"), values)));
    }

    /// Takes out the tensors whose names begin with `prefix`, and returns them without it.
    #[must_use]
    pub fn take_under(&mut self, prefix: &str) -> Self {
        let taken = self.under(prefix);
        self.floats.retain(|name, _| !name.starts_with(prefix));
        self.int8.retain(|name, _| !name.starts_with(prefix));
        taken
    }

    /// The tensors whose names begin with `prefix`, without it.
    #[must_use]
    pub fn under(&self, prefix: &str) -> Self {
        Self { floats: under(&self.floats, prefix), int8: under(&self.int8, prefix) }
    }
}

fn under<T>(tensors: &Tensors<T>, prefix: &str) -> Tensors<T> {
    tensors.iter().filter_map(|(name, values)| Some((name.strip_prefix(prefix)?.into(), values.clone()))).collect()
}

impl IntoIterator for Weights {
    type Item = (String, ArrayD<f32>);
    type IntoIter = Box<dyn Iterator<Item = Self::Item>>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.floats.into_iter().map(|(name, values)| (name, values.into_owned())))
    }
}

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let floats = self.floats.iter().map(|(name, values)| (name, values.shape()));
        f.debug_map().entries(floats).entries(self.int8.iter().map(|(name, values)| (name, values.shape()))).finish()
    }
}

fn unreadable(cause: impl ToString) -> Error {
    Error::Weights(cause.to_string())
}

fn array(shape: &[usize], values: Vec<f32>) -> Result<ArrayD<f32>, Error> {
    ArrayD::from_shape_vec(shape, values).map_err(unreadable)
}

/// Where a traversal is: each field's name, and the type that holds it.
#[derive(Default)]
struct Path(Vec<(String, String)>);

impl Path {
    fn enter(&mut self, name: &str, container: &str) {
        self.0.push((name.into(), container.into()));
    }

    fn exit(&mut self) {
        self.0.pop();
    }

    fn name(&self) -> String {
        let fields = self.0.iter().filter(|(_, container)| !container.starts_with("Enum:"));
        let names = fields.map(|(name, container)| match (name.as_str(), container.as_str()) {
            ("gamma", "Struct:BatchNorm") => "weight",
            ("beta", "Struct:BatchNorm") => "bias",
            (name, _) => name,
        });
        names.collect::<Vec<_>>().join(".")
    }

    /// The tensor here, from Burn's layout to PyTorch's or back.
    fn turned(&self, values: ArrayViewD<f32>) -> ArrayD<f32> {
        let linear = self.0.last().is_some_and(|(_, container)| container == "Struct:Linear");
        if linear { values.reversed_axes() } else { values }.as_standard_layout().into_owned()
    }
}
